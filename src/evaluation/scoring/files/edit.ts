// Edits of an evaluation's files. Each leaves all that it does not change as the user typed it.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { ConclaveError } from '../../../base/errors.ts';
import { withPlainNumbers } from '../../../base/exact-json.ts';
import { writeAtomically } from '../../../base/node/files.ts';
import { withLockSync } from '../../../base/node/lock.ts';
import { encodeLike } from '../../../base/text.ts';
import { validate } from '../../../base/validate.ts';
import {
  type Case,
  type CaseContent,
  type CaseEdit,
  EVALUATION_VERSION,
  type Evaluation,
  EvaluationSettings,
} from '../../../model/evaluation/definition.ts';
import { lockPath, prepareWorkspace, type Workspace } from '../../../workspace/workspace.ts';
import { evaluationsFolder, openEvaluation, readEvaluation } from './read.ts';
import { readCases, type Values, writeCase } from './rows.ts';
import { YAML_STYLE } from './yaml.ts';

type Opened = ReturnType<typeof openEvaluation>;

function underLock<T>(workspace: Workspace, work: () => T): T {
  prepareWorkspace(workspace);
  return withLockSync(lockPath(workspace, 'evaluations'), work);
}

/** Writes `evals/NAME.yaml`, with its cases in it. */
export function createEvaluation(
  workspace: Workspace,
  name: string,
  settings: EvaluationSettings,
  cases: CaseContent[] = [],
): Evaluation {
  if (!/^[\p{L}\p{N}_](?:[\p{L}\p{M}\p{N}_ .-]{0,78}[\p{L}\p{M}\p{N}_])?$/u.test(name)) {
    throw new ConclaveError('bad_name', `"${name}" cannot name an evaluation.`, {
      hint: 'Use up to 80 letters, digits, spaces, dots, - and _, with a letter or digit at each end.',
    });
  }
  const file = join(evaluationsFolder(workspace), `${name}.yaml`);
  const { columns = {} } = settings;
  const rows = cases.map((each, at) => ({
    line: at + 1,
    values: writeCase(each, {}, { columns, isFlat: false }),
  }));
  readCases(rows, columns, file);
  const fields = { version: EVALUATION_VERSION, ...validate(EvaluationSettings, settings, file) };
  const text = stringify(
    { ...fields, cases: rows.map(({ values }) => withPlainNumbers(values)) },
    { ...YAML_STYLE, aliasDuplicateObjects: false },
  );
  return underLock(workspace, () => {
    if ([file, file.replace(/yaml$/, 'yml')].some(existsSync))
      throw new ConclaveError('name_taken', `There is already an evaluation named ${name}.`, {
        hint: 'Choose another name.',
      });
    writeAtomically(file, text);
    return readEvaluation(workspace, file);
  });
}

/** Makes all of the edits or none. With a `revision`, it throws `changed_meanwhile` if the files have another now. */
export function editCases(
  workspace: Workspace,
  given: string,
  edits: CaseEdit[],
  revision?: string,
): Evaluation {
  return rewrite(workspace, given, revision, ({ evaluation, table, casesBytes }) => {
    const { cases, casesFile, settings } = evaluation;
    const { rows, header } = table;
    const form = { columns: settings.columns ?? {}, isFlat: header !== undefined };
    const template = header
      ? Object.fromEntries(header.map((name) => [name, '']))
      : (rows.at(-1)?.values ?? {});
    const indexes = new Map(cases.map(({ id }, at) => [id, at]));
    const changed = new Map<number, Values | null>();
    const added: Values[] = [];
    for (const edit of edits) {
      if (edit.type === 'add') {
        added.push(writeCase(edit.case, template, form));
        continue;
      }
      const at = indexes.get(edit.id);
      if (at === undefined) throw unknownCase(edit.id, evaluation.name);
      const values = rows[at]?.values ?? {};
      changed.set(
        at,
        edit.type === 'remove' ? null : writeCase(edit.case, values, { ...form, before: cases[at] }),
      );
    }
    // A row with nothing in it would be read as no row at all, and so be lost in silence.
    for (const values of [...changed.values(), ...added])
      if (values) readCases([{ line: 1, values }], form.columns, casesFile);
    const kept = [...cases.keys()].filter((at) => changed.get(at) !== null);
    const contentOf = (each?: Case) => JSON.stringify({ ...each, id: undefined });
    return {
      file: casesFile,
      bytes: encodeLike(casesBytes, table.rewrite(changed, added)),
      isAsMeant: ({ cases: now }) =>
        now.length === kept.length + added.length &&
        kept.every((at, index) => changed.has(at) || contentOf(cases[at]) === contentOf(now[index])),
    };
  });
}

/** Sets the fields given. One that is given as undefined is removed. */
export function editSettings(
  workspace: Workspace,
  given: string,
  changes: Partial<EvaluationSettings>,
  revision?: string,
): Evaluation {
  return rewrite(workspace, given, revision, ({ evaluation, yaml, bytes }) => ({
    file: evaluation.file,
    bytes: encodeLike(bytes, yaml.withValues(Object.entries(changes).map(([key, value]) => [[key], value]))),
  }));
}

export function unknownCase(id: string, where: string): ConclaveError {
  return new ConclaveError('unknown_case', `There is no case "${id}" in ${where}.`, {
    hint: '`conclave eval cases` lists the ids. A case with no id of its own gets another when its input changes.',
  });
}

/** The edited file is read before it is written, so that no edit leaves one that cannot be opened. */
function rewrite(
  workspace: Workspace,
  given: string,
  revision: string | undefined,
  edit: (opened: Opened) => { file: string; bytes: Uint8Array; isAsMeant?(edited: Evaluation): boolean },
): Evaluation {
  return underLock(workspace, () => {
    const opened = openEvaluation(workspace, given);
    const { file, casesFile } = opened.evaluation;
    if (revision !== undefined && revision !== opened.evaluation.revision) {
      throw new ConclaveError('changed_meanwhile', 'This evaluation has been changed since it was read.', {
        where: { file: casesFile },
        hint: 'Nothing was written. Look at it as it is now, and make the edit again.',
      });
    }
    const pending = edit(opened);
    const { evaluation } = openEvaluation(workspace, file, pending);
    if (pending.isAsMeant?.(evaluation) === false) {
      throw new ConclaveError(
        'cannot_edit',
        'This edit would change other cases, or would not read back as a case.',
        {
          where: { file: pending.file },
          hint: 'Nothing was written. A YAML anchor, or a row that is just like the header, does that. Edit the file itself.',
        },
      );
    }
    writeAtomically(pending.file, pending.bytes);
    return evaluation;
  });
}
