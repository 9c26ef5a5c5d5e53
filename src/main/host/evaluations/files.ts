import { mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { extname, join, relative } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { ConclaveError, errorInfo } from '../../../base/errors.ts';
import { parseExact } from '../../../base/exact-json.ts';
import type { Json } from '../../../base/json.ts';
import { createEvaluation, editCases, editSettings } from '../../../evaluation/scoring/files/edit.ts';
import {
  findEvaluation,
  listEvaluations,
  openEvaluation,
  readEvaluation,
} from '../../../evaluation/scoring/files/read.ts';
import { plainName } from '../../../evaluation/scoring/files/rows.ts';
import { fieldOf } from '../../../evaluation/scoring/scorers/values.ts';
import {
  asText,
  type Case,
  type CaseEdit,
  type Evaluation,
  type EvaluationSettings,
  inputsOf,
  type Scorer,
  spellCase,
} from '../../../model/evaluation/definition.ts';
import {
  type CaseRow,
  type CaseTexts,
  caseOfTexts,
  type ListedEvaluation,
  type RowPage,
  type RowRange,
  textsOfCase,
} from '../../../model/evaluation/views.ts';
import type { Workspace } from '../../../workspace/workspace.ts';

/** Changes whenever either file is written. */
function stampOf({ file, casesFile }: Pick<Evaluation, 'file' | 'casesFile'>): string {
  const stats = [file, casesFile].map((path) => statSync(path, { throwIfNoEntry: false, bigint: true }));
  return stats.map((each) => `${each?.ino} ${each?.size} ${each?.ctimeNs}`).join();
}

const comparesTarget: Scorer['type'][] = ['equals', 'contains', 'number', 'rubric'];

/** A case's id where its file gives one. Any other id is made from the input, and must not be written down. */
function ownIdAt({ evaluation, table }: ReturnType<typeof openEvaluation>, at: number): string | undefined {
  const given = Object.entries(table.rows[at]?.values ?? {}).find(
    ([column]) => plainName(column) === 'id',
  )?.[1];
  return (given ?? '') === '' ? undefined : evaluation.cases[at]?.id;
}

/** The workspace's evaluation files, as the window lists and edits them. */
export class EvaluationFiles {
  readonly #workspace: Workspace;
  /** A window asks every few seconds, and a large file takes longer than that should. */
  readonly #read = new Map<string, { evaluation: Evaluation; stamp: string }>();

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
  }

  read(name: string): Evaluation {
    const file = findEvaluation(this.#workspace, name);
    const known = this.#read.get(file);
    // The stamp is taken first, so that a write during the reading is noticed next time.
    const stamp = stampOf(known?.evaluation ?? { file, casesFile: file });
    if (known?.stamp === stamp) return known.evaluation;
    const evaluation = readEvaluation(this.#workspace, file);
    this.#read.set(file, { evaluation, stamp });
    return evaluation;
  }

  list(): ListedEvaluation[] {
    const fromRoot = (path: string) => relative(this.#workspace.root, path);
    return listEvaluations(this.#workspace).map(({ name, file }) => {
      try {
        const { settings, fields, notes, cases, casesFile } = this.read(file);
        const outline = { settings, fields, notes, cases: cases.length, casesFile: fromRoot(casesFile) };
        return { name, file: fromRoot(file), outline };
      } catch (error) {
        return { name, file: fromRoot(file), error: errorInfo(error) };
      }
    });
  }

  create(name: string, settings: EvaluationSettings, cases: CaseTexts[]): { name: string } {
    return { name: createEvaluation(this.#workspace, name, settings, cases.map(caseOfTexts)).name };
  }

  editSettings(name: string, changes: Partial<EvaluationSettings>): void {
    editSettings(this.#workspace, name, changes);
  }

  page(name: string, { search, offset, limit }: RowRange): RowPage<CaseRow> {
    const wanted = search.trim().toLowerCase();
    const mentions = (each: Case) =>
      [each.id, ...inputsOf(each), each.target, ...Object.values(each.fields)].some((value) =>
        asText(value).toLowerCase().includes(wanted),
      );
    const found = [...this.read(name).cases.entries()].filter(([, each]) => wanted === '' || mentions(each));
    const rows = found
      .slice(offset, offset + limit)
      .map(([at, each]) => ({ ...textsOfCase(each), id: each.id, number: at + 1 }));
    return { offset, rows, total: found.length };
  }

  /** For each evaluation that compares a field of the answer with its targets, that field of `answer`. */
  targetsOf(answer: string): Record<string, string> {
    const targets = this.list().flatMap(({ name, outline }) => {
      const scorer = outline?.settings.scorers.find(
        (each) => comparesTarget.includes(each.type) && !('value' in each),
      );
      const value =
        scorer && 'field' in scorer ? fieldOf(parseExact(answer) as Json, scorer.field) : undefined;
      return value === undefined ? [] : [[name, JSON.stringify(value)]];
    });
    return Object.fromEntries(targets);
  }

  add(name: string, texts: CaseTexts, id?: string): void {
    const { cases, revision } = this.read(name);
    const twin = cases.findIndex((each) => isSameCase(textsOfCase(each), texts));
    if (twin !== -1 && id === undefined)
      throw new ConclaveError('duplicate_case', `That is case ${twin + 1} of ${name} already.`);
    editCases(this.#workspace, name, [{ type: 'add', case: { ...caseOfTexts(texts), id } }], revision);
  }

  replace(
    name: string,
    { id, before, after }: { id: string; before: CaseTexts; after?: CaseTexts },
  ): { ownId?: string } {
    const opened = openEvaluation(this.#workspace, name);
    const { cases, casesFile, revision } = opened.evaluation;
    const at = cases.findIndex((each) => each.id === id);
    const stored = cases[at];
    if (!stored || !isSameCase(textsOfCase(stored), before)) {
      throw new ConclaveError(
        'changed_elsewhere',
        'Nothing was saved, because this case has changed elsewhere.',
        {
          where: { file: casesFile },
          hint: 'Look at it as it is now, and make the edit again.',
        },
      );
    }
    const edit: CaseEdit = after ? { type: 'update', id, case: caseOfTexts(after) } : { type: 'remove', id };
    editCases(this.#workspace, name, [edit], revision);
    return { ownId: ownIdAt(opened, at) };
  }

  import(name: string, fileName: string, bytes: Uint8Array): { added: number; known: number } {
    const { cases, settings, revision } = this.read(name);
    const known = new Set(cases.map(spellCase));
    const upload = this.#openUpload(fileName, bytes, settings);
    const edits = upload.evaluation.cases.flatMap((each, at): CaseEdit[] => {
      if (known.has(spellCase(each))) return [];

      return [{ type: 'add', case: { ...caseOfTexts(textsOfCase(each)), id: ownIdAt(upload, at) } }];
    });
    if (edits.length > 0) editCases(this.#workspace, name, edits, revision);
    return { added: edits.length, known: upload.evaluation.cases.length - edits.length };
  }

  /** Reads an uploaded file as the cases of an evaluation with these settings. */
  #openUpload(fileName: string, bytes: Uint8Array, settings: EvaluationSettings) {
    const folder = mkdtempSync(join(tmpdir(), 'conclave-cases-'));
    const [file, cases] = [join(folder, 'evaluation.yaml'), `cases${extname(fileName)}`];
    try {
      writeFileSync(file, JSON.stringify({ ...settings, cases }));
      writeFileSync(join(folder, cases), bytes);
      return openEvaluation(this.#workspace, file);
    } catch (error) {
      const info = errorInfo(error);
      throw ConclaveError.from({ ...info, where: { ...info.where, file: fileName } });
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  }
}

const isSameCase = (a: CaseTexts, b: CaseTexts) =>
  isDeepStrictEqual([a.inputs, a.target, { ...a.fields }], [b.inputs, b.target, { ...b.fields }]);
