import { describe, expect, test } from 'vitest';
import type { PlanChange } from '../../model/dna/plan.ts';
import { check } from '../check/index.ts';
import { preview } from '../merge/preview.ts';
import { example, merged, python, sourceOf, typescript } from '../test-support/agents.ts';

const rename = (strand, state, value, more = {}): PlanChange => ({
  type: 'renameState',
  strand,
  state,
  value,
  ...more,
});
const cardOf = (result, key) =>
  preview(result, [])
    .strands.flatMap(({ genes }) => genes)
    .find((gene) => gene.key === key);
const occurrencesOf = (parent, state) =>
  merged([parent], rename(parent.name, state, state)).strands[0].renamings[0].occurrences;

describe('a renaming tells the state from the same word in another role', () => {
  // Each YES must be renamed, and each NO must stay.
  test.each([
    [
      'a field of a dictionary',
      python,
      `session = {"status": "YES", "label": "NO"}
@agent.upload_states()
async def report(msg):
    return session["status"]
@agent.receive(route="idle --> YES")
async def start(msg):
    body = msg["content"]
    wanted = body.get("want")
    if body.get("status") == "NO" or wanted == "NO" or session["status"] in ("YES", "idle"):
        session["status"] = "YES" if body["NO"] else "idle"
        print("NO")
        outbox.put_nowait({"status": "NO"})
        return Move(Trigger.ok, data={"status": "NO"})
@agent.send(route='/oneof(YES, idle)', every=1, run_while=lambda: session["status"] == 'YES')
async def tell():
    return {"kind": "NO", "on": session.get("status", "YES") != "YES"}`,
    ],
    [
      'an object, behind a method, and routes that are put together',
      python,
      `BUSY = "YES"
class Shift:
    def __init__(self):
        self.mode = "YES"
        self.mood = "NO"
    def now(self):
        return self.mode
@agent.upload_states()
async def report(msg):
    return shift.now()
@agent.receive(f"idle --> {BUSY}")
async def start(msg):
    match shift.mode:
        case "YES":
            return Stay(Trigger.ok) if shift.mood == "NO" else None
for route in ["YES --> idle"]:
    agent.receive(route)(start)
for target in targets:
    agent.receive(f"YES --> {target}")(start)`,
    ],
    [
      'a map of peers and a table, in TypeScript',
      typescript,
      `type Mode = 'idle' | 'YES';
const modes = new Map<string, Mode>();
const prices = { idle: 1, YES: 2 };
const options = { NO: true, loud: false };
agent.uploadStates(({ remote_addr }) => modes.get(remote_addr) ?? 'YES');
agent.receive('idle --> YES', ({ content, remote_addr }) => {
  const { mode } = content;
  if (mode === 'NO' || content.state === 'NO' || modes.get(remote_addr) === \`YES\`) return;
  modes.set(remote_addr, 'YES');
  return move('ok', [prices.YES, prices['YES'], options.NO, 'NO', 'I am NO']);
});
agent.send('--> YES', { onActions: ['move'] }, () => 'NO');`,
    ],
  ])('%s', (_, make, body) => {
    const result = merged([make('A', body.replace(/YES|NO/g, 'busy'))], rename('A', 'busy', 'working'));
    expect(sourceOf(result, 'A')).toContain(body.replaceAll('YES', 'working').replaceAll('NO', 'busy'));
  });

  test("Warden's outgoing kind stays, unless it is ticked", () => {
    const warden = example('Warden');
    const shown = occurrencesOf(warden, 'banned');
    expect(shown.map(({ role, ticked }) => `${role}${ticked ? '!' : ''}`).join(' ')).toBe(
      'trigger field outgoing state! state! route! trigger route! trigger outgoing',
    );
    expect(shown.at(-1)).toMatchObject({
      before: "return { kind: '",
      where: { file: 'strands/Warden/agent.ts' },
    });
    expect(sourceOf(merged([warden], rename('Warden', 'banned', 'out')), 'Warden')).toContain(
      "kind: 'banned'",
    );

    const ticks = { [shown.at(-1).id]: true, [shown[3].id]: false, [shown[5].id]: false };
    const text = sourceOf(merged([warden], rename('Warden', 'banned', 'out', { ticks })), 'Warden');
    expect(text).toMatch(/\? 'banned' : 'welcome'.*'welcome --> out'.*kind: 'out'/s);
    const back = merged(
      [warden],
      rename('Warden', 'banned', 'out', { ticks }),
      rename('Warden', 'out', 'banned'),
    );
    expect(back.genome).toEqual(merged([warden]).genome);
  });
});

describe('renamings and edits, in turn', () => {
  const door = example('Door');
  const swap = [rename('Door', 'open', 'ajar'), rename('Door', 'closed', 'open')];
  const retype = (changes, from, to): PlanChange => ({
    type: 'source',
    gene: 'Door/onCoin',
    value: cardOf(merged([door], ...changes), 'Door/onCoin').source.replace(from, to),
  });

  test('what is typed afterwards stays as it was typed', () => {
    const result = merged(
      [door],
      ...swap,
      retype(swap, 'function onCoin', 'function onToken'),
      { type: 'route', gene: 'Door/onPush', value: 'ajar --[shove]--> open' },
      { type: 'addReceiver', strand: 'Door', value: 'open --[kick]--> ajar' },
    );
    const routes = result.groups[0].genes
      .filter(({ shape }) => shape.kind === 'receiver')
      .map(({ shape }) => shape.route);
    expect(routes).toEqual(
      expect.arrayContaining(['open --[coin]--> ajar', 'ajar --[shove]--> open', 'open --[kick]--> ajar']),
    );
    expect(check(result)).toEqual([]);
  });

  test('what was typed before is renamed, and Revert takes back only the typing', () => {
    const typed = [
      retype([], '[coin]', '[token]'),
      { type: 'route', gene: 'Door/onPush', value: 'open --[shove]--> closed' },
      ...swap,
    ];
    const result = merged([door], ...typed);
    expect(cardOf(result, 'Door/onCoin')).toMatchObject({
      shape: { route: 'open --[token]--> ajar' },
      edited: true,
    });
    expect(cardOf(result, 'Door/onPush').shape.route).toBe('ajar --[shove]--> open');

    const reverted = merged([door], ...typed, { type: 'source', gene: 'Door/onCoin', value: null });
    expect(cardOf(reverted, 'Door/onCoin')).toMatchObject({
      shape: { route: 'open --[coin]--> ajar' },
      edited: false,
    });
    expect(preview(reverted, []).strands[0].formerNames).toEqual({ ajar: 'open', open: 'closed' });
  });

  test('a strand of a fuse that holds the state is renamed, though its routes do not name it', () => {
    const keeper = python('K', '@agent.upload_states()\nasync def report(msg):\n    return "open"');
    const result = merged(
      [door, keeper],
      { type: 'fuses', value: [['Door', 'K']] },
      swap[0],
      rename('K', 'open', 'ajar'),
    );
    expect(sourceOf(result, 'K')).toContain('return "ajar"');
  });

  test.each(['closed', 'coin'])(
    'taking the name %s, which is in use, is a to-do unless it was asked for',
    (name) => {
      const kinds = (more) =>
        check(merged([door], rename('Door', 'open', name, more))).map(({ kind }) => kind);
      expect(kinds({})).toContain('joined_states');
      expect(kinds({ join: true })).not.toContain('joined_states');
    },
  );
});
