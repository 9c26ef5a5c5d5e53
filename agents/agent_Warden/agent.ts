// Takes notes from peers, keeps a score for each, and bans those that keep sending rubbish.
import { createAgent, move, stay } from 'conclave';
import { z } from 'zod';

const Verdict = z.object({ to: z.string(), score: z.number(), reason: z.string().optional() });
const agent = createAgent({
  name: 'Warden',
  flow: {
    triggers: ['accepted', 'rejected', 'banned'],
    data: { accepted: Verdict, rejected: Verdict, banned: Verdict },
  },
});

const ForWarden = z.looseObject({ to: z.literal('Warden') });
const Note = z.object({ text: z.string().min(1).max(280) });

const BEST_SCORE = 3;
const BAN_SCORE = -3;
const BAN_MS = 60_000;
const MAX_PEERS = 10_000;

const scores = new Map<string, number>();
const bannedUntil = new Map<string, number>();

function remember(records: Map<string, number>, peer: string, value: number): void {
  records.delete(peer);
  records.set(peer, value);
  const [oldest] = records.keys();
  if (oldest && records.size > MAX_PEERS) records.delete(oldest);
}

agent.hook('receive', { priority: 0, schema: ForWarden }, function onlyOurs(message) {
  return message;
});

agent.hook('receive', { priority: 1 }, function dropBanned(message, { log }) {
  if ((bannedUntil.get(message.remote_addr ?? '') ?? 0) <= Date.now()) return message;
  log.warn('Dropped a message.', { peer: message.remote_addr, reason: 'banned' });
  return null;
});

agent.uploadStates(function report({ remote_addr: peer }) {
  return peer ? { [peer]: (bannedUntil.get(peer) ?? 0) > Date.now() ? 'banned' : 'welcome' } : null;
});

agent.downloadStates(function commit(proposals: Map<string | null, string[]>) {
  for (const [peer, nodes] of proposals) {
    if (!peer || !nodes.includes('banned')) continue;
    remember(bannedUntil, peer, Date.now() + BAN_MS);
    scores.delete(peer);
  }
});

agent.receive(
  'welcome --> banned',
  { schema: ForWarden },
  function onNote({ remote_addr: to, content }, { log }) {
    const note = Note.safeParse(content);
    const score = Math.min(BEST_SCORE, (scores.get(to) ?? 0) + (note.success ? 1 : -2));
    remember(scores, to, score);
    if (note.success) {
      log.info('Took a note.', { peer: to, text: note.data.text });
      return stay('accepted', { to, score });
    }
    const verdict = { to, score, reason: 'A note needs a text of 1 to 280 characters.' };
    return score > BAN_SCORE ? stay('rejected', verdict) : move('banned', verdict);
  },
);

agent.send('welcome', { onActions: ['stay'], useData: true }, function answer(verdict) {
  return { kind: verdict.reason ? 'rejected' : 'accepted', ...verdict };
});

agent.send('--> banned', { onTriggers: ['banned'], useData: true }, function announceBan({ to }) {
  return { kind: 'banned', to, seconds: BAN_MS / 1000 };
});

await agent.run();
