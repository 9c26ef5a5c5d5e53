import { MASK } from './mask.ts';

/** A private key in PEM form, also where its line breaks are escaped inside a string. */
export const PRIVATE_KEY_BLOCK =
  /-----BEGIN [A-Z ]*PRIVATE KEY-----[\w\s+/=\\:,-]{40,20000}?-----END [A-Z ]*PRIVATE KEY-----/g;

/** The well-known forms of credentials. Each pattern matches the secret alone, without the text around it. */
const forms = [
  /\bsk-[\w-]{8,}/,
  /\bAIza[\w-]{30,}/,
  /\b(?:gh[pousr]|github_pat)_\w{20,}/,
  /\bxox[a-z]-[\w-]{10,}/,
  /\bAKIA[0-9A-Z]{16}\b/,
  /\bhf_[A-Za-z]{30,}/,
  // A JSON Web Token, with its signature.
  /\beyJ[\w-]{10,}\.eyJ[\w-]{10,}(?:\.[\w-]+)?/,
  /(?<=\bBearer )(?=[\w.~+/=-]*[a-z\d])[\w.~+/=-]{16,}/,
  // The password in a URL, unless it is a template's placeholder.
  /(?<=:\/\/[^/:@\s]{0,256}:)[^/:@\s{$]{4,256}(?=@)/,
  PRIVATE_KEY_BLOCK,
];

const anyForm = new RegExp(forms.map(({ source }) => source).join('|'), 'g');

/** Whether `text` holds something in the form of a well-known kind of credential. */
export function hasKeyForm(text: string): boolean {
  return text.search(anyForm) !== -1;
}

/** Masks everything in `text` that has the form of a well-known kind of credential. */
export function maskKeyForms(text: string): string {
  return text.replace(anyForm, MASK);
}
