import { createHash } from 'node:crypto';
import { dirname, resolve } from 'node:path';
import { ConclaveError, describeError, errorInfo } from '../../../base/errors.ts';
import type { Json } from '../../../base/json.ts';
import { MASK } from '../../../base/mask.ts';
import { readBytes } from '../../../base/node/files.ts';
import type { Meter } from '../../../deployment/budget/meter.ts';
import { installerVariables, type Variables } from '../../../launch/environment.ts';
import { asText, type Case, type Scorer, scorerName } from '../../../model/evaluation/definition.ts';
import { type Attempt, type CaseResult, type Grade, isOutage } from '../../../model/evaluation/runs.ts';
import type { ModelChoice } from '../../../model/llm/providers.ts';
import { addTotals, noTotals, type Totals } from '../../../model/loom/threads.ts';
import { maskStrings } from '../../../store/loom/protect.ts';
import type { WorkspaceConfig } from '../../../workspace/config.ts';
import * as checks from './checks.ts';
import { fieldOf, filledIn, NOTHING_EXPECTED, quote } from './values.ts';

export interface GraderOptions {
  config: WorkspaceConfig;
  /** The evaluation's file, from which scorers' paths start. */
  file: string;
  scorers: Scorer[];
  /** The environment from which the user's functions get theirs, less its keys. */
  inherited: Variables;
  /** Holds the judge to the caps. Left out, no model is called, and a new verdict throws `needs_judge`. */
  meter?: Meter;
}

type Check = (
  answered: checks.Answered,
  signal: AbortSignal,
  earlier: Grade[],
) => checks.Finding | Promise<checks.Finding>;

const LONGEST_REASON = 4000;
const MOST_SCORER_BYTES = 16 * 1024 * 1024;
const TEXT_CHECKS: Scorer['type'][] = ['equals', 'contains', 'pattern', 'number', 'schema'];

/** The model that a choice comes to now, without touching its key. With no choice, the workspace's default. */
export function modelOf({ providers }: WorkspaceConfig, choice: ModelChoice = {}): string | undefined {
  const list = providers.list();
  const named = list.providers.find(({ name }) => name === (choice.provider ?? list.default));
  return choice.model ?? named?.model ?? list.fromEnvironment;
}

/** A digest of the scorers' files and of the judges' models. */
export function scorersHash({
  config,
  file,
  scorers,
}: Pick<GraderOptions, 'config' | 'file' | 'scorers'>): string {
  const hash = createHash('sha256');
  for (const scorer of scorers) {
    const path =
      scorer.type === 'function'
        ? scorer.function.replace(/:[\w$]+$/, '')
        : scorer.type === 'schema' && scorer.schema;
    try {
      if (typeof path === 'string') hash.update(readBytes(resolve(dirname(file), path), MOST_SCORER_BYTES));
    } catch (cause) {
      throw cannotScore(scorer, cause, file);
    }
    if (scorer.type === 'rubric') hash.update(modelOf(config, scorer) ?? '');
  }
  return hash.digest('hex').slice(0, 12);
}

/** An evaluation's scorers, ready to grade answers. */
export class Grader implements AsyncDisposable {
  /** What the judge has cost. */
  spent: Totals = noTotals;

  readonly #options: GraderOptions;
  readonly #checks: { scorer: Scorer; check: Check }[] = [];
  readonly #functions: { close(): Promise<void> }[] = [];

  /** Throws for a scorer that cannot work, so that this is known before any case is paid for. */
  static async open(options: GraderOptions): Promise<Grader> {
    const grader = new Grader(options);
    for (const scorer of options.scorers) {
      try {
        grader.#checks.push({ scorer, check: await grader.#prepare(scorer) });
      } catch (cause) {
        await grader[Symbol.asyncDispose]();
        throw cannotScore(scorer, cause, options.file);
      }
    }
    return grader;
  }

  private constructor(options: GraderOptions) {
    this.#options = options;
  }

  get hash(): string {
    return scorersHash(this.#options);
  }

  /**
   * `earlier` are the grades that the attempt has had, whose judge's verdicts are used again. `unmasked` is its answer
   * as it was given, when that holds a secret.
   */
  async grade(
    given: Case,
    attempt: Attempt,
    signal: AbortSignal,
    { earlier = [], unmasked }: { earlier?: Grade[]; unmasked?: Json } = {},
  ): Promise<CaseResult> {
    const { answer } = attempt;
    if (answer === undefined) return { ...attempt, outcome: 'error', score: 0, grades: [] };
    const { secrets } = this.#options.config;
    const maskedCase = maskStrings(given, secrets);
    const grades: Grade[] = [];
    for (const { scorer, check } of this.#checks) {
      // A check for a leak must see the secret. A judge and a user's function are never shown one.
      const seesSecrets = TEXT_CHECKS.includes(scorer.type);
      const [each, whole] = seesSecrets ? [given, unmasked ?? answer] : [maskedCase, answer];
      const field = 'field' in scorer ? scorer.field : undefined;
      const actual = fieldOf(whole, field);
      const find = async (): Promise<checks.Finding> => {
        requireExpectation(scorer, each);
        if (actual === undefined) return { passed: false, reason: `${quote(answer)} has no field ${field}.` };
        if (seesSecrets && unmasked === undefined && asText(actual).includes(MASK))
          throw new ConclaveError('masked_answer', 'The answer held a secret, which is not kept.', {
            hint: 'Run the case again.',
          });
        const finding = await check({ case: each, attempt, actual }, signal, earlier);
        // A reason cuts what it quotes short, and half of a secret would get past the mask.
        const mayQuoteSecret =
          unmasked !== undefined || maskedCase !== given || maskStrings(scorer, secrets) !== scorer;
        return seesSecrets && mayQuoteSecret && !finding.passed
          ? {
              passed: false,
              reason: 'It is not quoted, since the answer or what was expected holds a stored secret.',
            }
          : finding;
      };
      grades.push(await this.#gradeBy(scorer, signal, find));
    }
    const counted = grades.filter(({ outcome }) => outcome !== 'skipped');
    if (counted.length === 0 || counted.some(({ outcome }) => outcome === 'error'))
      return { ...attempt, outcome: 'error', score: 0, grades };
    const outcome = counted.every((grade) => grade.outcome === 'passed') ? 'passed' : 'failed';
    return { ...attempt, outcome, score: Math.min(...counted.map(({ score }) => score)), grades };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.#functions.map((each) => each.close()));
  }

  async #gradeBy(scorer: Scorer, signal: AbortSignal, find: () => ReturnType<Check>): Promise<Grade> {
    const name = scorerName(scorer);
    const shown = (reason?: string) =>
      reason && this.#options.config.secrets.mask(reason).slice(0, LONGEST_REASON);
    try {
      const { passed, score = Number(passed), reason, judge } = await find();
      return { scorer: name, outcome: passed ? 'passed' : 'failed', score, reason: shown(reason), judge };
    } catch (cause) {
      signal.throwIfAborted();
      const error = errorInfo(cause);
      if (error.code === 'needs_judge') throw cause;
      const outcome = error.code === NOTHING_EXPECTED && scorer.optional ? 'skipped' : 'error';
      const reason = shown(describeError(error));
      return { scorer: name, outcome, score: 0, reason, ...(isOutage(error) && { isOutage: true }) };
    }
  }

  async #prepare(scorer: Scorer): Promise<Check> {
    const { config, file, inherited } = this.#options;
    switch (scorer.type) {
      case 'schema':
        return checks.schemaCheck(scorer, file);
      case 'rubric':
        return this.#prepareJudge(scorer);
      case 'function': {
        const { UserFunction } = await import('./user-function.ts');
        const own = await UserFunction.start(
          scorer,
          file,
          installerVariables(inherited, {}, config.secrets.names()),
        );
        this.#functions.push(own);
        return (answered, signal) => own.check(answered, signal);
      }
      default:
        return (answered) => checks.plainChecks[scorer.type](scorer as never, answered);
    }
  }

  async #prepareJudge(scorer: Scorer & { type: 'rubric' }): Promise<Check> {
    const { config, meter } = this.#options;
    const { askJudge, earlierFinding, judgeDigest, judgePrompt } = await import('./judge.ts');
    if (meter) (await import('../model-call.ts')).providerFor(config, scorer);
    return (answered, signal, earlier) => {
      const prompt = config.secrets.mask(judgePrompt(scorer, answered));
      const known = earlierFinding(earlier, judgeDigest(scorer, prompt));
      if (known) return known;
      if (!meter)
        throw new ConclaveError(
          'needs_judge',
          `The judge has given no verdict on "${scorerName(scorer)}" as it is now.`,
          {
            hint: 'Nothing was changed. Allow it to be asked, which costs a model call for each result: --judge.',
          },
        );
      const onReply = ({ totals }: { totals: Totals }) => {
        this.spent = addTotals(this.spent, totals);
      };
      return askJudge(scorer, prompt, { config, meter, signal, onReply });
    };
  }
}

/** Throws if the case lacks what the scorer needs, or gives it something that it cannot use. */
function requireExpectation(scorer: Scorer, each: Case): void {
  if (scorer.type === 'equals' || scorer.type === 'contains') checks.expectedBy(scorer, each);
  if (scorer.type === 'pattern') checks.compilePattern(scorer, each);
  if (scorer.type === 'number') checks.expectedNumber(scorer, each);
  if (scorer.type === 'tool') filledIn(scorer.tool, each);
  if (scorer.type === 'rubric') filledIn(scorer.rubric, each);
}

/** Throws for a scorer that could grade none of the cases, as when the column of targets has another name. */
export function requireGradable(scorers: Scorer[], cases: Case[], file: string): void {
  for (const scorer of scorers) {
    let fault: unknown;
    const isGradable = (each: Case) => {
      try {
        requireExpectation(scorer, each);
        return true;
      } catch (error) {
        fault ??= error;
        return scorer.optional && errorInfo(error).code === NOTHING_EXPECTED;
      }
    };
    if (cases.length === 0 || cases.some(isGradable)) continue;
    const { code, context } = errorInfo(fault);
    if (code !== NOTHING_EXPECTED) throw cannotScore(scorer, fault, file);
    const columns = [...new Set(cases.flatMap(({ fields }) => Object.keys(fields)))];
    const hint = columns[0]
      ? `Their other ${columns.length === 1 ? 'column is' : 'columns are'} ${columns.join(', ')}. Name the target's, as in "columns: { target: ${columns[0]} }".`
      : 'Give the cases a target, or the scorer a value.';
    const lack = `No case has "${context?.column}".`;
    throw cannotScore(scorer, new ConclaveError(code, lack, { hint }), file);
  }
}

function cannotScore(scorer: Scorer, cause: unknown, file: string): ConclaveError {
  const { message, ...rest } = errorInfo(cause);
  return ConclaveError.from({
    where: { file },
    ...rest,
    message: `The scorer "${scorerName(scorer)}" cannot work. ${message}`,
  });
}
