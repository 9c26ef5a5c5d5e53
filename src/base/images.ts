import { toBase64 } from '@exodus/bytes/base64.js';
import { ConclaveError } from './errors.ts';

/** An image for a model: a file's bytes, a `data:` URL, or an address that the provider can fetch. */
export type ImageSource = string | Uint8Array;

/** Providers take between 5 and 20 MB. */
export const MAX_IMAGE_BYTES = 20 * 1024 * 1024;

/** The formats that every provider takes, by how their files begin. */
const signatures: [mediaType: string, RegExp][] = [
  ['image/png', /^\x89PNG/],
  ['image/jpeg', /^\xff\xd8\xff/],
  ['image/gif', /^GIF8/],
  ['image/webp', /^RIFF.{4}WEBP/s],
];

export const imageTypes = signatures.map(([mediaType]) => mediaType);

/** The image as a URL. Throws `bad_image` for what no model could be sent; `name` says which image that is. */
export function imageUrl(image: ImageSource, name = 'The image'): string {
  const refuse = (problem: string, hint: string) =>
    new ConclaveError('bad_image', `${name} ${problem}.`, {
      hint,
      domain: 'config',
      retry: 'after_user_action',
    });
  const given = typeof image === 'string' ? image : '';
  if (/^https?:\/\//.test(given) && URL.canParse(given)) return given;
  const [, base64] = /^data:[^,]*;base64,([\w+/=]*)$/.exec(given) ?? [];
  if (base64 === undefined && !(image instanceof Uint8Array))
    throw refuse(
      'is neither bytes nor a URL',
      "For a file, pass its bytes, as in readFileSync('photo.png').",
    );
  const size = base64 === undefined ? image.length : (base64.length * 3) / 4;
  if (size > MAX_IMAGE_BYTES) throw refuse(`is over ${MAX_IMAGE_BYTES / 2 ** 20} MB`, 'Make it smaller.');
  const data = base64 ?? toBase64(image as Uint8Array);
  // Anthropic refuses an image whose declared type is not its real one, so the bytes decide.
  const start = /^[A-Za-z\d+/]{16}/.test(data) ? atob(data.slice(0, 16)) : '';
  const [mediaType] = signatures.find(([, signature]) => signature.test(start)) ?? [];
  if (!mediaType) throw refuse('is not a PNG, JPEG, GIF or WebP', 'Convert it to one of those.');
  return `data:${mediaType};base64,${data}`;
}
