/** The other host of the cluster that the window shows, if any. */
export const viewedHost = sessionStorage.getItem('host') ?? undefined;

/** Loads the page anew, so that no view keeps anything of the host before. */
export function viewHost(name: string | undefined): void {
  if (name === undefined) sessionStorage.removeItem('host');
  else sessionStorage.setItem('host', name);
  location.reload();
}
