// Two agents prove to each other that they are live and hold their keys: hello, challenge, proof.
import { parseArgs } from 'node:util';
import { createAgent, move } from 'conclave';
import { z } from 'zod';
import { Draft, isSigned, loadIdentity, peerOf, Sealed } from './identity.ts';

const { name } = parseArgs({ options: { name: { type: 'string', default: 'Handshake' } } }).values;
const me = loadIdentity(name);

const Reply = z.object({ to: z.string(), answers: z.string() });
const agent = createAgent({
  name: 'Handshake',
  flow: { triggers: ['greeted', 'answered', 'proved'], data: { greeted: Reply, answered: Reply } },
});

const stages = new Map<string, string>();
const replyTo = (message: Sealed) => ({ to: peerOf(message), answers: message.seal.nonce });

agent.hook('receive', { priority: 0, schema: Sealed }, function checkSignature(message, { log }) {
  if (!me.isForUs(message.content)) return null;
  return isSigned(message.content) ? message : log.warn('Dropped a message.', { reason: 'bad_signature' });
});

agent.hook('receive', { priority: 1, schema: Sealed }, function dropReplays(message, { log }) {
  return me.isFresh(message.content) ? message : log.warn('Dropped a message.', { reason: 'replay' });
});

agent.hook('send', { schema: Draft }, function sign(draft) {
  return me.seal(draft);
});

agent.uploadStates(function report(message) {
  const peer = peerOf(Sealed.parse(message.content));
  return { [peer]: stages.get(peer) ?? 'stranger' };
});

agent.downloadStates(function commit(proposals: Map<string | null, string[]>, { log }) {
  for (const [peer, nodes] of proposals) {
    const stage = nodes.at(-1);
    if (!peer || !stage) continue;
    stages.set(peer, stage);
    if (stage === 'trusted') log.info('The handshake is complete.', { peer });
  }
});

agent.receive(
  'stranger, challenged, trusted --[hello]--> challenged',
  { schema: Sealed },
  function onHello({ content }) {
    return content.kind === 'hello' ? move('greeted', replyTo(content)) : null;
  },
);

agent.receive(
  'stranger, challenged --[challenge]--> trusted',
  { schema: Sealed },
  function onChallenge({ content }) {
    return content.kind === 'challenge' && me.answersUs(content) ? move('answered', replyTo(content)) : null;
  },
);

agent.receive('challenged --[proof]--> trusted', { schema: Sealed }, function onProof({ content }) {
  return content.kind === 'proof' && me.answersUs(content) ? move('proved') : null;
});

function alone(): boolean {
  return ![...stages.values()].includes('trusted');
}

agent.send('stranger', { every: 5, runWhile: alone }, function hello() {
  return { kind: 'hello' };
});

agent.send('--> challenged', { onTriggers: ['greeted'], useData: true }, function challenge(reply) {
  return { kind: 'challenge', ...reply };
});

agent.send('--> trusted', { onTriggers: ['answered'], useData: true }, function prove(reply) {
  return { kind: 'proof', ...reply };
});

await agent.run();
