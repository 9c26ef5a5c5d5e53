// A chat in the terminal. Peers can order it to travel or quit, but only while its user has opened the gate.
import { createInterface } from 'node:readline';
import { parseArgs } from 'node:util';
import { createAgent, stay } from 'conclave';
import { z } from 'zod';

const { name } = parseArgs({ options: { name: { type: 'string', default: 'Chat' } } }).values;
const agent = createAgent({ name: 'Chat', flow: { triggers: ['refused'] } });

const Line = z.object({ kind: z.literal('chat'), from: z.string(), text: z.string() });
const Order = Line.extend({ text: z.string().regex(/^\/(travel|quit)\b/) });
const help = 'Commands: /open, /lock, /travel HOST:PORT, /quit, /say TEXT';

const typed = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
let gate = 'locked';

/** A peer's text must not steer this terminal. */
function show(text: string): void {
  console.log(text.replace(/\p{Cc}/gu, ' '));
}

function obey(command: string): void {
  const [, host, port] = /^\/travel +(\S+):(\d+)$/.exec(command) ?? [];
  if (host && Number(port) >= 1 && Number(port) <= 65535) agent.travelTo(host, Number(port));
  else if (command === '/quit') agent.quit();
  else show(help);
}

agent.uploadStates(function report() {
  return gate;
});

agent.receive('/all', { schema: Line }, function onLine({ content }) {
  show(`${content.from}: ${content.text}`);
});

agent.receive('opened', { schema: Order }, function onOrder({ content }) {
  obey(content.text.trim());
});

agent.receive('locked', { schema: Order }, function onOrderWhileLocked({ content }, { log }) {
  log.warn('Refused an order.', { peer: content.from, reason: 'locked' });
  return stay('refused');
});

agent.send('locked', { onTriggers: ['refused'] }, function refuse() {
  return { kind: 'chat', from: name, text: 'I take no orders while I am locked.' };
});

agent.send('keyboard', async function sayTyped() {
  const line: string = (await typed.next()).value?.trim() ?? '';
  if (line === '/open' || line === '/lock') {
    gate = line === '/open' ? 'opened' : 'locked';
    show(`The gate is ${gate}.`);
  } else if (line.startsWith('/') && !line.startsWith('/say ')) obey(line);
  else if (line) return { kind: 'chat', from: name, text: line.replace(/^\/say +/, '') };
  return null;
});

show(`Type a line to send it. ${help}`);
await agent.run();
