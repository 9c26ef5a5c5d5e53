import { ConclaveError, errorInfo } from '../../base/errors.ts';
import { parseExact } from '../../base/exact-json.ts';
import { mapStrings } from '../../base/map-strings.ts';
import type { ScratchDeployment, ScratchLaunch } from '../../deployment/scratch/scratch-deployment.ts';
import { envelopeOf, readAsking } from '../../model/asking/wire.ts';
import type { TrialThread } from '../../model/evaluation/trial.ts';
import type { Entry } from '../../model/loom/entries.ts';
import type { Recording } from '../../model/loom/recording.ts';
import { SCRIPTED } from '../../model/loom/threads.ts';
import type { InterceptedLine } from '../../relay/events.ts';
import { readAgentFolder } from '../../workspace/agents/folders.ts';
import { payloadOf } from '../compare/payloads.ts';
import { allOf, type EvaluationOptions, Harness, type Sent, type Transcript } from '../harness.ts';
import { runProgram } from './program.ts';
import { threadsIn } from './threads.ts';

/** A parent, or the result. */
export interface Contestant {
  /** Unique within its side. */
  name: string;
  /** Makes a fresh folder for it inside the deployment's, and says what it is started with. */
  prepare(scratch: ScratchDeployment): Prepared | Promise<Prepared>;
}

type Prepared = Pick<ScratchLaunch, 'folder' | 'secrets' | 'agent'>;

/** One message of a trial: its payload as JSON text, and the wire line that carries that. */
export interface Input {
  text: string;
  line: string;
}

/** An input as a user would type it to a program: a text without its quotes, and anything else as JSON. */
export const typedForm = ({ text }: Input): string => (text.startsWith('"') ? JSON.parse(text) : text);

/** How a side got its inputs. The result gets them as its parents did. */
export interface Delivery {
  asked: string[];
  programs: string[];
  broadcast: boolean;
}

export interface Round {
  side: Contestant[];
  /** A step with no input only waits. */
  inputs: (Input | undefined)[];
  /** Every input is a message, even for an agent that answers asks or seems to be an ordinary program. */
  asMessages?: boolean;
  /** The parents' first run. Its recording answers the model calls that it holds. */
  after?: Played;
}

export interface Played extends Transcript {
  delivery: Delivery;
  /** The threads of each step. The first is the start. */
  threads: TrialThread[][];
  recording?: Recording;
  liveCalls: number;
}

type Launch = Omit<ScratchLaunch, 'spawn'>;

/** Plays the inputs to one side. A program reads each on its standard input, and an agent that answers is asked. */
export async function play(options: EvaluationOptions, round: Round): Promise<Played> {
  const recording = round.after?.recording;
  await using harness = await Harness.start({
    ...options,
    recordsAll: true,
    replay: recording && { recording, whenDifferent: 'live' },
  });
  const { scratch } = harness;
  const { deployment } = scratch;
  const launches = await Promise.all(
    round.side.map(
      async ({ name, prepare }): Promise<Launch> => ({ name, trusted: true, ...(await prepare(scratch)) }),
    ),
  );
  const programs = launches.filter(({ folder }) => {
    const { kind, config, staysOffRelay } = readAgentFolder(folder, options.config.limits.get().configBytes);
    return kind === 'command' ? !config.relay : staysOffRelay && !round.asMessages;
  });
  const peers = launches.filter((launch) => !programs.includes(launch));
  await connect(harness, peers);
  const delivery = deliveryTo(scratch, peers, programs, round);

  const answers = new DirectAnswers(harness, options);
  const threads: TrialThread[][] = [];
  const entries: Entry[] = [];
  async function endStep(): Promise<void> {
    if (!harness.halted) await harness.settle();
    if (deployment.modelCalls.begun === 0) return;
    const { store } = await deployment.loom.open();
    const added = await store.loom.list({ after: entries.at(-1)?.id });
    threads[harness.step] = mapStrings(threadsIn(added, entries), options.config.secrets.mask);
    entries.push(...added);
  }

  await endStep();
  for (const input of round.inputs) {
    if (harness.halted || answers.halted) break;
    harness.step++;
    if (input && delivery.broadcast) harness.inject(input.line);
    if (input)
      await allOf([
        ...delivery.asked.map((name) => answers.ask(name, input)),
        ...programs.map((program) => answers.run(program, input)),
      ]);
    await endStep();
  }

  const played = { ...answers.addTo(harness.transcript(() => "an agent's address")), delivery, threads };
  for (const { name } of programs)
    played.unrecorded.push(
      ...deployment.gateway.notices.of(name).map(({ message }) => `${name}: ${message}`),
    );
  if (recording) return { ...played, liveCalls: deployment.replayer?.report().differences.length ?? 0 };
  const made =
    deployment.modelCalls.begun > 0
      ? await deployment.recording()
      : { version: 1 as const, parts: [], calls: [] };
  return {
    ...played,
    recording: made,
    liveCalls: made.calls.filter(({ provider }) => provider !== SCRIPTED).length,
  };
}

/** Strands hear each other from the first line, so what one parent says must wait for the others to connect. */
async function connect(harness: Harness, peers: Launch[]): Promise<void> {
  const early: InterceptedLine[] = [];
  harness.onLine = (_, line) => void early.push(line);
  await allOf(peers.map((peer) => harness.start(peer)));
  harness.onLine = (_, line) => line.release();
  for (const line of early) line.release();
}

function deliveryTo(
  { relay }: ScratchDeployment,
  peers: Launch[],
  programs: Launch[],
  { asMessages, after }: Round,
): Delivery {
  const parents = after?.delivery;
  const isAsking = !asMessages && (!parents || parents.asked.length + parents.programs.length > 0);
  const addresses = peers.map(({ name }) => relay.addressOf(name));
  const answerers = isAsking
    ? relay.asking.answerers().filter(({ address }) => addresses.includes(address))
    : [];
  const asked = answerers.flatMap(({ name, aliases = [] }) => {
    // A merge of several parents that answer is asked once for each, by the name of its strand.
    const strands = aliases.filter((alias) => parents?.asked.includes(alias));
    return strands.length > 1 ? strands : [name];
  });
  return {
    asked,
    programs: programs.map(({ name }) => name),
    broadcast: parents?.broadcast || answerers.length < peers.length,
  };
}

/** The answers that do not come as messages: those to asks, and what programs print. */
class DirectAnswers {
  /** Set once one of them has timed out, since every later input would take as long. */
  halted = false;

  readonly #harness: Harness;
  readonly #options: EvaluationOptions;
  readonly #sent: Sent[] = [];
  readonly #failures: Transcript['failures'] = [];

  constructor(harness: Harness, options: EvaluationOptions) {
    this.#harness = harness;
    this.#options = options;
  }

  ask(name: string, { text }: Input): Promise<void> {
    const { signal, patience } = this.#options;
    const { asking } = this.#harness.scratch.relay;
    return this.#take(name, async () => {
      const { answer } = asking.ask(name, parseExact(text), { signal, timeoutMs: patience.timeoutMs });
      return (await answer).payload;
    });
  }

  run(program: Launch, input: Input): Promise<void> {
    const line = typedForm(input);
    return this.#take(program.name, async () => {
      const printed = await runProgram(this.#harness.scratch, program, `${line}\n`, this.#options).catch(
        (error) => {
          throw ConclaveError.from(
            mapStrings(errorInfo(error), (each) => each.replaceAll(`${program.folder}/`, '')),
          );
        },
      );
      return printed.replaceAll(program.folder, '.') || undefined;
    });
  }

  /** The lines of asks are left out: they carry ids that differ in every run, and their answers are here already. */
  addTo(transcript: Transcript): Transcript {
    const { failures } = transcript;
    const messages = transcript.sent.filter(({ line }) => !readAsking(line));
    // A handler that throws is reported by its agent too, and with its place in the source.
    const unreported = this.#failures.filter(
      ({ name, step, error }) =>
        error.context?.agent === undefined ||
        !failures.some((other) => other.step === step && other.name === name),
    );
    return { ...transcript, sent: [...messages, ...this.#sent], failures: [...failures, ...unreported] };
  }

  async #take(name: string, answer: () => Promise<unknown>): Promise<void> {
    const { step } = this.#harness;
    const { mask } = this.#options.config.secrets;
    try {
      const payload = await answer();
      if (payload === undefined) return;
      const line = mask(envelopeOf(payload));
      this.#sent.push({ name, line, payload: payloadOf(line), sender: 'event', isTimely: true, step });
    } catch (cause) {
      this.#options.signal?.throwIfAborted();
      const error = mapStrings(errorInfo(cause), mask);
      this.#failures.push({ name, error, step });
      this.halted ||= error.code === 'timeout';
    }
  }
}
