// Buys from the Seller example: a handshake, then bids until the price is right or the budget is spent.
import { createAgent, move } from 'conclave';
import { z } from 'zod';
import { Draft, isSigned, loadIdentity, peerOf, Sealed } from './identity.ts';
import { purse, save } from './purse.ts';

const me = loadIdentity('Buyer');
const agent = createAgent({
  name: 'Buyer',
  flow: {
    triggers: ['ordered', 'trusted', 'bid', 'agreed', 'gave_up', 'paid'],
    data: { trusted: z.string() },
  },
});

const Order = z.object({
  op: z.literal('buy'),
  item: z.string().max(80).default('lamp'),
  budget: z.number().int().positive().default(90),
});
const Challenge = Sealed.extend({ kind: z.literal('challenge') });
const Offer = Sealed.extend({ kind: z.literal('offer'), price: z.number() });
const Receipt = Sealed.extend({ kind: z.literal('receipt'), price: z.number() });

/** It opens at 60% of the budget, and goes up by 10% each round. */
function nextBid(): number {
  return Math.min(purse.budget, Math.round((purse.budget * (6 + purse.round)) / 10));
}

function answerTo(price: number): 'accept' | 'bid' | 'leave' {
  if (price <= nextBid()) return 'accept';
  return purse.price < purse.budget ? 'bid' : 'leave';
}

agent.hook('receive', { priority: 0 }, function checkSignature(message, { log }) {
  const { data: sealed } = Sealed.safeParse(message.content);
  if (!sealed) return Order.safeParse(message.content).success ? message : null;
  if (!me.isForUs(sealed)) return null;
  return isSigned(sealed) ? message : log.warn('Dropped a message.', { reason: 'bad_signature' });
});

agent.hook('receive', { priority: 1 }, function dropReplays(message, { log }) {
  const { data: sealed } = Sealed.safeParse(message.content);
  return !sealed || me.isFresh(sealed) ? message : log.warn('Dropped a message.', { reason: 'replay' });
});

agent.hook('receive', { priority: 2 }, function oneSellerAtATime(message) {
  const { data: sealed } = Sealed.safeParse(message.content);
  return !sealed || purse.stage === 'calling' || peerOf(sealed) === purse.seller ? message : null;
});

agent.hook('send', { schema: Draft }, function sign(draft) {
  return me.seal(draft);
});

agent.uploadStates(function report() {
  return purse.stage;
});

agent.downloadStates(function commit(proposals) {
  purse.stage = proposals.at(-1) ?? purse.stage;
  if (proposals.length > 0) save();
});

agent.receive(
  'idle, calling, bargaining, paying --[buy]--> calling',
  { schema: Order },
  function onOrder({ content }) {
    Object.assign(purse, { item: content.item, budget: content.budget, round: 0, price: 0, seller: '' });
    return move('ordered');
  },
);

agent.receive(
  'calling --[challenge]--> bargaining',
  { schema: Challenge },
  function onChallenge({ content }) {
    if (!me.answersUs(content)) return null;
    purse.seller = peerOf(content);
    return move('trusted', content.seal.nonce);
  },
);

// One offer reaches all three of these. Bidding changes the purse, so it runs last.
agent.receive('bargaining --[accept]--> paying', { schema: Offer }, function onFairOffer({ content }) {
  return answerTo(content.price) === 'accept' ? move('agreed', content.price) : null;
});

agent.receive('bargaining --[leave]--> idle', { schema: Offer }, function onLastOffer({ content }) {
  return answerTo(content.price) === 'leave' ? move('gave_up') : null;
});

agent.receive(
  'bargaining --[bid]--> bargaining',
  { schema: Offer, priority: 1 },
  function onHighOffer({ content }) {
    if (answerTo(content.price) !== 'bid') return null;
    purse.price = nextBid();
    purse.round++;
    return move('bid');
  },
);

agent.receive('paying --[receipt]--> idle', { schema: Receipt }, function onReceipt({ content }, { log }) {
  purse.bought.push({ item: purse.item, price: content.price, seller: purse.seller });
  log.info('Bought.', { item: purse.item, price: content.price });
  return move('paid');
});

agent.send('--> calling', { onTriggers: ['ordered'] }, function hello() {
  return { kind: 'hello' };
});

agent.send('calling', { onTriggers: ['trusted'], useData: true, multi: true }, function proveAndAsk(answers) {
  return [
    { kind: 'proof', to: purse.seller, answers },
    { kind: 'request', to: purse.seller, item: purse.item },
  ];
});

agent.send('bargaining', { onTriggers: ['bid'] }, function bid() {
  return { kind: 'bid', to: purse.seller, price: purse.price };
});

agent.send('bargaining', { onTriggers: ['agreed'], useData: true }, function accept(price) {
  return { kind: 'accept', to: purse.seller, price };
});

agent.send('bargaining', { onTriggers: ['gave_up'] }, function leave() {
  return { kind: 'leave', to: purse.seller };
});

agent.log.info('Start the Seller, then send {"op": "buy"}.');
await agent.run();
