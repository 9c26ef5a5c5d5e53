import { createHash } from 'node:crypto';
import { existsSync, globSync, statSync } from 'node:fs';
import { dirname, extname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { z } from 'zod';
import { ConclaveError } from '../../../base/errors.ts';
import { isRecord } from '../../../base/json.ts';
import { readBytes } from '../../../base/node/files.ts';
import { didYouMean } from '../../../base/suggest.ts';
import { decodeExactly } from '../../../base/text.ts';
import { describeIssues, requireVersion } from '../../../base/validate.ts';
import {
  EVALUATION_VERSION,
  EVALUATIONS_FOLDER,
  type Evaluation,
  EvaluationSettings,
} from '../../../model/evaluation/definition.ts';
import type { Workspace } from '../../../workspace/workspace.ts';
import { readCsv } from './csv.ts';
import { readJsonLines, readJsonList } from './json.ts';
import { type CaseTable, type Columns, readCases } from './rows.ts';
import { YamlFile } from './yaml.ts';

const MOST_CASE_BYTES = 64 * 1024 * 1024;
/** YAML is read far more slowly than the other formats. */
const MOST_YAML_BYTES = 4 * 1024 * 1024;
const YAML_EXTENSION = /\.ya?ml$/i;

const EvaluationFile = EvaluationSettings.extend({
  version: z.literal(EVALUATION_VERSION).optional(),
  cases: z.union([z.string().min(1), z.array(z.unknown())], 'Name a file of cases, or list them here'),
});

export const evaluationsFolder = ({ root }: Workspace): string => join(root, EVALUATIONS_FOLDER);

/** A file outside `evals/` is named by its whole path, so that it shares no runs with another. */
function nameOf(workspace: Workspace, file: string): string {
  const path = relative(evaluationsFolder(workspace), file);
  if (isAbsolute(path) || path.startsWith(`..${sep}..${sep}`)) return file;
  return path.replace(YAML_EXTENSION, '').replaceAll(sep, '/');
}

/** The evaluations in the workspace's `evals/`, unread. A YAML list there is taken for a file of cases. */
export function listEvaluations(workspace: Workspace): { name: string; file: string }[] {
  const cwd = evaluationsFolder(workspace);
  const exclude = (path: string) => /(^|[\\/])(node_modules|\.?venv)$/.test(path);
  return globSync('**/*.{yaml,yml}', { cwd, exclude })
    .map((path) => join(cwd, path))
    .filter((file) => !isYamlList(file))
    .map((file) => ({ name: nameOf(workspace, file), file }))
    .sort((a, b) => a.name.localeCompare(b.name, 'en', { numeric: true }));
}

function isYamlList(file: string): boolean {
  try {
    const text = decodeExactly(readBytes(file, MOST_YAML_BYTES), file);
    return /^(?:-\s|\[)/.test(/^(?!#|---)\S.*/m.exec(text)?.[0] ?? '');
  } catch {
    // It stays in the list, where reading it will say what is wrong.
    return false;
  }
}

/** The file of an evaluation that is given by its path, or by its name in the workspace. */
export function findEvaluation(workspace: Workspace, given: string): string {
  const named = ['.yaml', '.yml'].map((extension) =>
    resolve(evaluationsFolder(workspace), given + extension),
  );
  const paths = ['.', workspace.root, evaluationsFolder(workspace)].map((from) => resolve(from, given));
  const found = [...named, ...paths].find((path) => existsSync(path) && statSync(path).isFile());
  if (found) return found;
  const names = listEvaluations(workspace).map(({ name }) => name);
  throw new ConclaveError('unknown_evaluation', `There is no evaluation "${given}".`, {
    hint:
      didYouMean(given, names) ??
      `Give the path of its YAML file, or the name of one in ${evaluationsFolder(workspace)}.`,
  });
}

/** The name under which an evaluation's runs are kept. They outlive its file, so a name need have none. */
export function evaluationName(workspace: Workspace, given: string): string {
  return YAML_EXTENSION.test(given) ? nameOf(workspace, findEvaluation(workspace, given)) : given;
}

export const readEvaluation = (workspace: Workspace, given: string): Evaluation =>
  openEvaluation(workspace, given).evaluation;

/** An evaluation with all that an edit needs. `pending` has bytes to read in place of a file's, to check an edit. */
export function openEvaluation(
  workspace: Workspace,
  given: string,
  pending?: { file: string; bytes: Uint8Array },
) {
  const file = findEvaluation(workspace, given);
  const bytesOf = (path: string) =>
    path === pending?.file
      ? pending.bytes
      : readBytes(path, YAML_EXTENSION.test(path) ? MOST_YAML_BYTES : MOST_CASE_BYTES);
  const bytes = bytesOf(file);
  const yaml = new YamlFile(decodeExactly(bytes, file), file);
  const { version: _, cases: source, ...settings } = checkFields(yaml, file);
  const { columns = {} } = settings;

  const isInline = typeof source !== 'string';
  const casesFile = isInline ? file : resolve(dirname(file), source);
  const casesBytes = isInline ? bytes : bytesOf(casesFile);
  const { format, table } = isInline
    ? { format: 'inline' as const, table: yaml.table(['cases'], source) }
    : readTable(casesBytes, columns, casesFile);
  const evaluation: Evaluation = {
    name: nameOf(workspace, file),
    file,
    settings,
    ...readCases(table.rows, columns, casesFile),
    casesFile,
    format,
    revision: createHash('sha256').update(bytes).update(casesBytes).digest('hex').slice(0, 16),
  };
  return { evaluation, yaml, bytes, table, casesBytes };
}

function checkFields(yaml: YamlFile, file: string): z.infer<typeof EvaluationFile> {
  const { value } = yaml;
  if (!isRecord(value)) {
    throw new ConclaveError('bad_evaluation', 'This is not an evaluation.', {
      where: { file },
      hint: 'An evaluation is a YAML file with agent, cases and scorers. Its "cases" may name a file of cases.',
    });
  }
  requireVersion(value.version, EVALUATION_VERSION, file);
  // YAML reads a field with nothing after it as null.
  const given = Object.entries(value).flatMap(([key, item]) =>
    item !== null ? [[key, item]] : key === 'cases' ? [[key, []]] : [],
  );
  const { data, error } = EvaluationFile.safeParse(Object.fromEntries(given));
  if (data) return data;
  const issues = error.issues.toSorted((a, b) => Number('keys' in b) - Number('keys' in a));
  const [first] = issues;
  const unknown = first?.code === 'unrecognized_keys' ? first.keys[0] : undefined;
  const suggestion =
    unknown && first?.path.length === 0 && didYouMean(unknown, Object.keys(EvaluationFile.shape));
  throw new ConclaveError('bad_field', describeIssues(issues), {
    where: yaml.placeOf([...(first?.path ?? []), ...(unknown ? [unknown] : [])]),
    hint: suggestion || 'Correct that field.',
  });
}

function readTable(
  bytes: Uint8Array,
  columns: Columns,
  file: string,
): Pick<Evaluation, 'format'> & { table: CaseTable } {
  const extension = extname(file).toLowerCase();
  if (!['.csv', '.tsv', '.txt', '.jsonl', '.ndjson', '.json', '.yaml', '.yml'].includes(extension)) {
    throw new ConclaveError(
      'unknown_format',
      `Cases cannot be read from a ${extension || 'nameless kind of'} file.`,
      {
        where: { file },
        hint: 'Save them as .csv, .jsonl, .json or .yaml.',
      },
    );
  }
  const text = decodeExactly(bytes, file);
  if (extension.includes('json')) {
    return text.trimStart().startsWith('[')
      ? { format: 'json', table: readJsonList(text, file) }
      : { format: 'jsonl', table: readJsonLines(text, file) };
  }
  if (!YAML_EXTENSION.test(file)) return { format: 'csv', table: readCsv(text, columns, file) };
  const yaml = new YamlFile(text, file);
  if (Array.isArray(yaml.value)) return { format: 'yaml', table: yaml.table([], yaml.value) };
  throw new ConclaveError('bad_case', 'This is not a list of cases.', {
    where: { file },
    hint: 'Begin each case with "- input:".',
  });
}
