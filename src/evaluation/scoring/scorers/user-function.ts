import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import pLimit from 'p-limit';
import { z } from 'zod';
import { ConclaveError } from '../../../base/errors.ts';
import { resourcePath } from '../../../base/node/paths.ts';
import { abortable, within } from '../../../base/node/waiting.ts';
import type { Variables } from '../../../launch/environment.ts';
import { Execution } from '../../../launch/executor/execution.ts';
import { onPipes } from '../../../launch/executor/pipes.ts';
import { findPython } from '../../../launch/install/interpreter.ts';
import { type Command, ownModuleCommand } from '../../../launch/plan.ts';
import type { ScorerOf } from '../../../model/evaluation/definition.ts';
import type { Answered, Finding } from './checks.ts';
import { quote } from './values.ts';

const CALL_TIMEOUT_MS = 60_000;
const DEFAULT_THRESHOLD = 0.5;
/** No more of one line of its output is kept. */
const LONGEST_LINE = 1_000_000;

const Share = z.number().min(0).max(1);
const Returned = z.union([
  z.boolean().transform((pass) => ({ pass, score: undefined, reason: undefined })),
  Share.transform((score) => ({ pass: undefined, score, reason: undefined })),
  z
    .object({ pass: z.boolean().optional(), score: Share.optional(), reason: z.string().nullish() })
    .refine(({ pass, score }) => (pass ?? score) !== undefined),
]);

type Reply = { value?: unknown; error?: string };

/** The user's own scorer, in a process of its own. It gets one call at a time, so that a crash is known to be that call's. */
export class UserFunction {
  readonly #scorer: ScorerOf<'function'>;
  readonly #command: Command;
  /** Begins each reply, which tells it from whatever the function prints. */
  readonly #mark = randomUUID();
  readonly #inTurn = pLimit(1);
  #process: Execution | undefined;
  #reply = Promise.withResolvers<Reply>();

  /** Resolves once the function has loaded. `file` is the evaluation's, from which its path starts. */
  static async start(scorer: ScorerOf<'function'>, file: string, env: Variables): Promise<UserFunction> {
    const [, given, name = ''] = /^(.+\.(?:py|[cm]?[jt]s))(?::([\w$]+))?$/.exec(scorer.function) ?? [];
    const path = given && resolve(dirname(file), given);
    if (!path || !existsSync(path)) {
      throw new ConclaveError('bad_scorer', path ? `There is no file ${path}.` : 'This names no code.', {
        hint: 'Name a file beside the evaluation, as in score.ts or score.py:grade.',
      });
    }
    const cwd = dirname(path);
    const command = path.endsWith('.py')
      ? {
          file: (await findPython(env, cwd)).path,
          args: ['-B', resourcePath('python', 'run_scorer.py'), path, name],
          cwd,
          env,
        }
      : ownModuleCommand('runner/scorer', [path, name], cwd, env);
    const started = new UserFunction(scorer, command);
    await started.#spawn();
    return started;
  }

  private constructor(scorer: ScorerOf<'function'>, command: Command) {
    this.#scorer = scorer;
    this.#command = command;
  }

  async check({ case: each, attempt, actual: answer }: Answered, signal: AbortSignal): Promise<Finding> {
    const { id, input, followUps = [], target = null, fields } = each;
    const { earlierAnswers = [], tools, totals, durationMs } = attempt;
    const dollars = totals.unpriced > 0 || attempt.gaps ? null : totals.cost;
    const inputs = [input, ...followUps];
    const facts = { id, input, inputs, target, fields, answer, answers: [...earlierAnswers, answer], tools };
    const line = JSON.stringify({ ...facts, turns: totals.turns, dollars, seconds: durationMs / 1000 });
    const call = this.#inTurn(async () => {
      signal.throwIfAborted();
      if (!this.#process) await this.#spawn();
      return this.#awaitReply(() => this.#process?.write(`${line}\n`));
    });
    const value = await abortable(call, signal);
    const { data } = Returned.safeParse(value);
    if (!data) {
      throw new ConclaveError('bad_score', `It returned ${quote(value ?? null)}.`, {
        hint: 'Return true or false, a number from 0 to 1, or { pass, score, reason }.',
      });
    }
    const { score, pass = (score ?? 0) >= (this.#scorer.threshold ?? DEFAULT_THRESHOLD), reason } = data;
    return { passed: pass, score, reason: reason ?? undefined };
  }

  async close(): Promise<void> {
    const process = this.#process;
    this.#process = undefined;
    await process?.stop('tree', 0);
    await process?.ended;
  }

  async #spawn(): Promise<void> {
    let [unread, printed] = ['', ''];
    const onStandardOutput = (text: string) => {
      const lines = (unread + text).split('\n');
      unread = (lines.pop() ?? '').slice(0, LONGEST_LINE);
      for (const line of lines.filter((each) => each.startsWith(this.#mark)))
        this.#reply.resolve(
          line.length < LONGEST_LINE
            ? JSON.parse(line.slice(this.#mark.length))
            : { error: 'It returned too much.' },
        );
    };
    const command = { ...this.#command, args: [...this.#command.args, this.#mark] };
    const process = new Execution(command, onPipes({ input: true, onStandardOutput }), (text) => {
      printed = (printed + text).slice(-2000);
    });
    this.#process = process;
    void process.ended.then(({ code }) => {
      if (this.#process === process) this.#process = undefined;
      const last = printed.split('\n').findLast((line) => line.trim() && !line.startsWith(this.#mark));
      this.#reply.resolve({
        error: `Its process ended with code ${code}.${last ? ` It last printed: ${last}` : ''}`,
      });
    });
    await this.#awaitReply(() => {}).catch(async (error) => {
      await this.close();
      throw error;
    });
  }

  async #awaitReply(send: () => void): Promise<unknown> {
    this.#reply = Promise.withResolvers();
    const { promise } = this.#reply;
    send();
    if (!(await within(CALL_TIMEOUT_MS, promise))) {
      await this.close();
      throw new ConclaveError('timeout', `It did not return within ${CALL_TIMEOUT_MS / 1000} s.`);
    }
    const { value, error } = await promise;
    if (error !== undefined) throw new ConclaveError('scorer_failed', error);
    return value;
  }
}
