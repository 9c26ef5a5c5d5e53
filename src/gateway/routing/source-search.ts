import type { SourcePlace } from '../../base/errors.ts';
import { isEnvFile, type SourceFile } from '../../base/node/source-files.ts';
import { lineAt } from '../../base/text.ts';

/**
 * Looks through an agent's files for settings that its environment does not show. A variable of ours would
 * win over many of them, and so send a key or a prompt where it would not have gone.
 */
export class SourceSearch {
  readonly #code: SourceFile[];
  readonly #envFiles: SourceFile[];

  constructor(files: SourceFile[]) {
    const withoutComments = ({ path, text }: SourceFile) => ({
      path,
      text: text.replace(/^[ \t]*(?:#|\/\/|\/?\*).*/gm, ''),
    });
    this.#code = files.filter((file) => !isEnvFile(file)).map(withoutComments);
    this.#envFiles = files.filter(isEnvFile);
  }

  /** The first place in the code that matches `pattern`, in a file that `within` accepts. */
  find(pattern: RegExp, within: (file: SourceFile) => boolean = () => true): SourcePlace | undefined {
    return firstPlace(this.#code.filter(within), pattern);
  }

  /** Where a `.env` file gives a value to a variable whose name matches `name`. */
  inEnvFile(name: string): SourcePlace | undefined {
    return firstPlace(
      this.#envFiles,
      new RegExp(`^[ \\t]*(?:export )?(?:${name})[ \\t]*=[ \\t]*["']?[^\\s"'#]`, 'm'),
    );
  }

  /** Where the code gives the variable an address of its own, as `getenv(name, "http://…")` does. */
  defaultFor(name: string, usual: string): SourcePlace | undefined {
    const operator = String.raw`\\?["']?[\])]?\s*(?:,|\?\?=?|\|\|=?|or|=)\s*(?:default\s*=\s*)?`;
    const address = String.raw`f?\\?["'\x60](?!${usual})https?://`;
    const constant = String.raw`[A-Z_]*(?:URL|BASE|HOST|ENDPOINT)\s*[);\n]`;
    // A constant counts only where the variable is read, and not in a list of names.
    const read = `(?<=["'.])${name}${operator}${constant}`;
    return this.find(new RegExp(`${name}${operator}${address}|${read}`));
  }
}

function firstPlace(files: SourceFile[], pattern: RegExp): SourcePlace | undefined {
  for (const { path, text } of files) {
    const offset = text.search(pattern);
    if (offset >= 0) return { file: path, line: lineAt(text, offset) };
  }
  return undefined;
}
