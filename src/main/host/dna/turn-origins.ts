import { ConclaveError } from '../../../base/errors.ts';
import { unknownTurn } from '../../../deployment/loom/journal.ts';
import type { TriedChange, TurnAuthor } from '../../../dna/llm-genes/turns.ts';
import { CallLog, readCall } from '../../../gateway/recording/call-log.ts';
import { agentOfInstance } from '../../../model/agents/agent.ts';
import type { Entry, IdentityEntry, UtteranceEntry } from '../../../model/loom/entries.ts';
import type { Core } from '../core.ts';

/** Where a turn came from. For a turn in a fork, `author` is that of the thread that the agent itself ran. */
export interface TurnOrigin {
  agent: string;
  author: TurnAuthor;
  tried: TriedChange;
  /** Its forks changed more than a prompt and a model. */
  changedMore: boolean;
}

const isTurn = (entry: Entry) => entry.kind === 'utterance';

/** `id` is a turn's, or an entity's for its last turn. */
export async function originOfTurn(core: Core, id: string): Promise<TurnOrigin> {
  const { loom } = core.store;
  const path = await loom.path((await loom.list({ entityId: id })).findLast(isTurn)?.id ?? id);
  const identities = path.filter((entry) => entry.kind === 'identity');
  const line = identities.slice(identities.findLastIndex(({ origin }) => origin.type !== 'fork'));
  const [original, ...forks] = line;
  const turn = path.findLast(isTurn);
  if (!original) throw unknownTurn(id);
  if (!turn || turn.entityId !== line.at(-1)?.entityId)
    throw new ConclaveError('no_turn', 'This branch has not taken a turn yet.');
  const agent = original.agent && agentOfInstance(original.agent);
  if (!agent) {
    throw new ConclaveError('no_source', 'This thread was cast by hand, so no source holds its prompt.', {
      hint: 'Save it as an agent first.',
    });
  }
  return {
    agent,
    ...(await (original.recorded ? ofRecorded(core, turn, forks) : ofEngine(core, turn, original, forks))),
  };
}

async function ofEngine(core: Core, turn: UtteranceEntry, original: IdentityEntry, forks: IdentityEntry[]) {
  const { system = '', ...sampling } = original.identity;
  const { system: forkSystem = '', ...forkSampling } = (forks.at(-1) ?? original).identity;
  const first = (await core.store.loom.list({ entityId: original.entityId })).find(isTurn);
  // The loom has a provider's preset, and not the name that the settings give it.
  const alike = core.providers
    .list()
    .providers.filter(({ preset }) => preset === turn.provider)
    .map(({ name }) => name);
  const choice =
    alike.length > 1
      ? { providers: alike }
      : { provider: first?.provider === turn.provider ? undefined : alike[0] };
  const hasOtherModel =
    forks.length > 0 && first && (first.model !== turn.model || first.provider !== turn.provider);
  return {
    author: { system, name: original.cantrip, strand: original.strand },
    tried: {
      ...(forkSystem !== system && { system: forkSystem }),
      ...(hasOtherModel && { model: { to: turn.model, ...choice } }),
    },
    changedMore: JSON.stringify(sampling) !== JSON.stringify(forkSampling),
  };
}

async function ofRecorded({ store }: Core, turn: UtteranceEntry, forks: IdentityEntry[]) {
  const changes = forks.flatMap(({ change }) => change ?? []);
  const prompts = changes.filter(({ system }) => system);
  // A fork of a fork may go on editing one prompt, or may turn to another speaker's.
  const start = prompts.findLast(({ system }, at) => system?.from !== prompts[at - 1]?.system?.to);
  const model = changes.findLast((change) => change.model);
  const path = await store.loom.path((start ?? model)?.turnId ?? turn.id);
  const { call } = new CallLog(path);
  const system = start?.system?.from ?? (call && readCall(call).system) ?? '';
  return {
    author: { system, name: path.findLast(isTurn)?.details?.speaker },
    tried: { system: prompts.at(-1)?.system?.to, model: model?.model },
    changedMore: changes.some(({ message, results }) => message || results),
  };
}
