/** A file as a path inside an agent's folder; undefined when it is elsewhere, as in a library. */
export function ownPath(folder: string, file: string | undefined): string | undefined {
  const [path, root] = [file, `${folder}/`].map((each) => each?.replaceAll('\\', '/'));
  if (root && path?.startsWith(root)) return path.slice(root.length);
  // `<string>` and the like are Python's names for code that has no file.
  return path && !/^(?:\/|\w+:|<)/.test(path) ? path : undefined;
}
