import { ConclaveError } from './errors.ts';
import { lineAt } from './text.ts';

const NAME = /\s*(?:export[ \t]+)?([^\s=#]+)[ \t]*/;
const VALUE = /=[ \t]*(?:'((?:\\'|[^'])*)'|"((?:\\.|[^"\\])*)"|(?!["' \t])([^\n]*))/s;
const ENTRY = new RegExp(
  `\\s*#[^\\n]*|${NAME.source}(?:${VALUE.source})?[ \\t]*(?:#[^\\n]*)?(?=\\n|$)`,
  'sy',
);
const REFERENCE = /\$\{([^}:]*)(?::-([^}]*))?\}/g;
const ESCAPES: Record<string, string> = { n: '\n', r: '\r', t: '\t' };

/**
 * Reads a `.env` as python-dotenv does, since a Python agent's own `load_dotenv()` yields to what we set.
 * Node's `parseEnv` cuts a value at any `#`, leaves `${NAME}` as it is, and skips a malformed line in silence.
 */
export function parseDotenv(
  text: string,
  file: string,
  outer: Record<string, string | undefined> = {},
): Record<string, string> {
  const values = new Map<string, string>();
  const end = text.trimEnd().length;
  for (let at = 0; at < end; at = ENTRY.lastIndex) {
    ENTRY.lastIndex = at;
    const [entry, name, single, double, bare] = ENTRY.exec(text) ?? [];
    if (entry === undefined) {
      // The message does not quote the line, since it may hold a secret.
      throw new ConclaveError('bad_env', 'This line is not NAME=value.', {
        where: { file, line: lineAt(text, at + text.slice(at).search(/\S/)) },
        hint: 'Correct it, close its quotes, or start it with #.',
        domain: 'config',
      });
    }
    const value =
      single?.replace(/\\([\\'])/g, '$1') ??
      double?.replace(/\\([\\'"nrt])/g, (_, char: string) => ESCAPES[char] ?? char) ??
      bare?.replace(/\s#.*/, '').trimEnd();
    if (name === undefined || value === undefined) continue;
    values.set(
      name,
      value.replace(
        REFERENCE,
        (_, other: string, fallback = '') => values.get(other) ?? outer[other] ?? fallback,
      ),
    );
  }
  return Object.fromEntries(values);
}
