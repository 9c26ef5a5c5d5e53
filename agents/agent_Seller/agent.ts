// Sells to any number of buyers at once, each after a handshake of its own.
import { createAgent, move } from 'conclave';
import { z } from 'zod';
import { Draft, isSigned, loadIdentity, peerOf, Sealed } from './identity.ts';
import { ledger, saveLedger, talkWith } from './ledger.ts';

const me = loadIdentity('Seller');
const agent = createAgent({
  name: 'Seller',
  flow: {
    triggers: ['greeted', 'proved', 'quoted', 'sold', 'lost'],
    data: { greeted: Sealed, quoted: z.string(), sold: z.string() },
  },
});

const LIST_PRICE = 100;
const LOWEST_PRICE = 70;
const CONCESSION = 10;

const kind = <Kind extends string>(name: Kind) => Sealed.extend({ kind: z.literal(name) });
const Hello = kind('hello');
const Proof = kind('proof');
const Request = kind('request').extend({ item: z.string().max(80) });
const Bid = kind('bid').extend({ price: z.number() });
const Accept = kind('accept').extend({ price: z.number() });
const Leave = kind('leave');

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
  const buyer = peerOf(Sealed.parse(message.content));
  return { [buyer]: ledger.talks[buyer]?.stage ?? 'stranger' };
});

agent.downloadStates(function commit(proposals: Map<string | null, string[]>) {
  for (const [buyer, nodes] of proposals) {
    const stage = nodes.at(-1);
    if (!buyer || !stage) continue;
    talkWith(buyer).stage = stage;
    saveLedger();
  }
});

agent.receive(
  'stranger, challenged, trusted, offering --[hello]--> challenged',
  { schema: Hello },
  function onHello({ content }) {
    return move('greeted', content);
  },
);

agent.receive('challenged --[proof]--> trusted', { schema: Proof }, function onProof({ content }) {
  return me.answersUs(content) ? move('proved') : null;
});

agent.receive('trusted --[request]--> offering', { schema: Request }, function onRequest({ content }) {
  Object.assign(talkWith(peerOf(content)), { item: content.item, price: LIST_PRICE });
  return move('quoted', peerOf(content));
});

agent.receive('offering --[bid]--> offering', { schema: Bid }, function onBid({ content }) {
  const talk = talkWith(peerOf(content));
  talk.price = Math.min(talk.price, Math.max(talk.price - CONCESSION, LOWEST_PRICE, content.price));
  return move('quoted', peerOf(content));
});

agent.receive('offering --[accept]--> trusted', { schema: Accept }, function onAccept({ content }, { log }) {
  const buyer = peerOf(content);
  const { item, price } = talkWith(buyer);
  if (content.price !== price)
    return log.warn('Ignored an acceptance.', { peer: buyer, reason: 'wrong_price' });
  ledger.sales.push({ item, price, buyer });
  log.info('Sold.', { item, price });
  return move('sold', buyer);
});

agent.receive('offering --[leave]--> trusted', { schema: Leave }, function onLeave() {
  return move('lost');
});

agent.send('--> challenged', { onTriggers: ['greeted'], useData: true }, function challenge(hello) {
  return { kind: 'challenge', to: peerOf(hello), answers: hello.seal.nonce };
});

agent.send('--> offering', { onTriggers: ['quoted'], useData: true }, function offer(buyer) {
  const { item, price } = talkWith(buyer);
  return { kind: 'offer', to: buyer, item, price };
});

agent.send('offering', { onTriggers: ['sold'], useData: true }, function receipt(buyer) {
  const { item, price } = talkWith(buyer);
  return { kind: 'receipt', to: buyer, item, price };
});

await agent.run();
