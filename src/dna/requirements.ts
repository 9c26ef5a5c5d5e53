import { isRecord } from '../base/json.ts';
import { requirementLines } from '../workspace/agents/requirements.ts';
import { decodedText, type Files, fileText, languageOf, type StrandDna } from './genome.ts';

function packageJson(files: Files): Record<string, unknown> {
  try {
    const json: unknown = JSON.parse(fileText(files, 'package.json') ?? '');
    return isRecord(json) ? json : {};
  } catch {
    return { type: 'module' };
  }
}

export function dependenciesOf(files: Files): Record<string, unknown> {
  const { dependencies: listed } = packageJson(files);
  return isRecord(listed) ? listed : {};
}

/** The lines of `requirements.txt`, or the dependencies of `package.json` as `name@range`. */
export function strandRequirements({ name: strand, entry, files }: StrandDna): string[] {
  if (languageOf(entry) === 'typescript') {
    return Object.entries(dependenciesOf(files)).map(([name, range]) => `${name}@${range}`);
  }
  const read = (path: string) => decodedText(files, path.replaceAll('\\', '/'), `${strand}/${path}`) ?? '';
  return requirementLines('requirements.txt', read).map(({ line }) => line);
}

export function withRequirements(strand: StrandDna, wanted: string[]): Files {
  const { entry, files } = strand;
  const added = wanted.filter((each) => !strandRequirements(strand).includes(each));
  if (added.length === 0) return files;
  if (languageOf(entry) === 'python') {
    const lines = [fileText(files, 'requirements.txt')?.trimEnd(), ...added].filter(Boolean);
    return new Map(files).set('requirements.txt', `${lines.join('\n')}\n`);
  }
  const named = added.map((each) => {
    const at = each.indexOf('@', 1);
    return at === -1 ? [each, '*'] : [each.slice(0, at), each.slice(at + 1)];
  });
  const json = {
    ...packageJson(files),
    dependencies: { ...dependenciesOf(files), ...Object.fromEntries(named) },
  };
  return new Map(files).set('package.json', `${JSON.stringify(json, null, 2)}\n`);
}
