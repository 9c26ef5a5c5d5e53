import { ConclaveError } from '../../base/errors.ts';
import { formatBytes } from '../../base/format.ts';
import { attempt, toast } from './feedback/toast.tsx';

export function copyText(text: string, what = 'Copied'): Promise<void> {
  return attempt(async () => {
    await navigator.clipboard.writeText(text);
    toast(what);
  });
}

/** Offers a file to the user: a Save dialog on the desktop, a download in a browser. */
export function saveFile(name: string, content: BlobPart | BlobPart[]): void {
  const href = URL.createObjectURL(new Blob([content].flat()));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Asks for files; none when the user cancels. Read each with `readUpload`. */
export function pickFiles(accept: string, multiple = false): Promise<File[]> {
  const input = Object.assign(document.createElement('input'), { type: 'file', accept, multiple });
  return new Promise((resolve) => {
    input.onchange = input.oncancel = () => resolve([...(input.files ?? [])]);
    input.click();
  });
}

/** A picked file's bytes. One over `limit` is refused before it is read into the window's memory. */
export async function readUpload(file: File, limit: number, hint: string): Promise<Uint8Array> {
  if (file.size <= limit) return new Uint8Array(await file.arrayBuffer());
  const message = `The file has ${formatBytes(file.size)}; the limit is ${formatBytes(limit)}.`;
  throw new ConclaveError('too_large', message, { where: { file: file.name }, hint });
}
