import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { writeAgentFiles as writeFiles } from '../../../main/host/agents/test-support/agents.ts';
import { testWorkspace } from '../../../main/host/test-support/test-host.ts';
import { locateWorkspace } from '../../../workspace/workspace.ts';
import { createEvaluation, editCases, editSettings } from './edit.ts';
import { listEvaluations, readEvaluation } from './read.ts';

const head = 'agent: Triage\nscorers: [{ type: equals }]\n';

/** An evaluation named `t`, whose cases are in `name`, or which is `content` itself. */
function evaluationWith(name, content, settings = '') {
  const workspace = testWorkspace();
  const folder = writeFiles(join(workspace.root, 'evals'), {
    't.yaml': `${head}cases: ${name}\n${settings}`,
    [name]: content,
  });
  const read = () => readEvaluation(workspace, 't');
  const edit = (...edits) => editCases(workspace, 't', edits);
  return {
    workspace,
    read,
    edit,
    file: join(folder, name),
    text: () => readFileSync(join(folder, name), 'utf8'),
  };
}

const pairs = ({ cases }) => cases.map(({ input, target }) => [input, target]);
const tickets = [
  ['Où est ma lampe, svp?', 'shipping'],
  ['A "refund"; now', 'billing'],
];

test('version 1 opens whole', () => {
  const { settings, cases } = readEvaluation(
    locateWorkspace(join(import.meta.dirname, 'fixtures', 'v1')),
    'desk',
  );
  expect(settings).toMatchObject({ agent: 'Desk', group: 'support', repeat: 2, cap: 2, delivery: 'ask' });
  expect(settings.scorers).toHaveLength(9);
  expect(cases).toEqual([
    {
      id: 'twice',
      input: 'I was charged twice, for order 1042',
      followUps: ['Yes please'],
      target: 'billing',
      fields: { refund: '39.5' },
    },
    // A case's id is stored with its results, so the way that it is made is part of the format.
    { id: 'e7dcccf8', input: { order: 7 }, target: 'shipping', fields: {} },
  ]);
});

test.each([
  ['clean', 'c.csv', 'input,target\n"Où est ma lampe, svp?",shipping\n"A ""refund""; now",billing\n'],
  [
    'a Markdown fence',
    'c.csv',
    '```csv\ninput,target\n"Où est ma lampe, svp?",shipping\n"A ""refund""; now",billing\n```\n',
  ],
  [
    'semicolons, a mark and CRLF',
    'c.csv',
    '\ufeffInput;TARGET\r\nOù est ma lampe, svp?;shipping\r\n"A ""refund""; now";billing',
  ],
  [
    'a title and empty rows',
    'c.csv',
    'Tickets, of May,\nTarget,0.9\n,,\n target , input ,\nshipping,"Où est ma lampe, svp?",\n\n,,\nbilling, A "refund"; now,\n',
  ],
  [
    'tabs in UTF-16',
    'c.txt',
    Buffer.from(
      '\ufeffinput\ttarget\nOù est ma lampe, svp?\tshipping\nA "refund"; now\tbilling\n',
      'utf16le',
    ),
  ],
  [
    'a column of another name',
    'c.csv',
    ',question,target\n0,"Où est ma lampe, svp?",shipping\n1,A "refund"; now,billing\n',
  ],
  [
    "promptfoo's CSV",
    'c.csv',
    'ticket,__expected,__description\n"Où est ma lampe, svp?",shipping,x\nA "refund"; now,billing,y\n',
  ],
  [
    "Inspect's JSON Lines",
    'c.jsonl',
    '{"input":"Où est ma lampe, svp?","target":"shipping","metadata":{"a":1}}\n\n{"input":[{"role":"user","content":"A \\"refund\\"; now"}],"target":"billing"}\n',
  ],
  ['a JSON list', 'c.json', JSON.stringify(tickets.map(([input, target]) => ({ input, target })))],
  [
    "promptfoo's vars",
    'c.yaml',
    JSON.stringify(tickets.map(([ticket, target]) => ({ description: 'x', vars: { ticket, target } }))),
  ],
])('%s gives the same cases', (_, name, content) => {
  expect(pairs(evaluationWith(name, content).read())).toEqual(tickets);
});

test.each([
  ['- { input: Which?, choices: [a, b], target: A }', /not shown a case's "choices"/],
  ['- vars: { text: "file://long.txt" }', /the file is not read/],
])('what another tool would add to the input of %s is reported', (content, note) => {
  expect(evaluationWith('c.yaml', content).read().notes).toEqual([expect.stringMatching(note)]);
});

test('several variables are one payload, and checks that are not run are reported', () => {
  const { cases, notes } = evaluationWith(
    'c.yaml',
    '- vars: { city: Oslo, zip: 00123 }\n  assert: [{ type: is-json }]\n',
  ).read();
  expect(cases[0].input).toEqual({ city: 'Oslo', zip: '00123' });
  expect(notes).toEqual([expect.stringMatching(/checks, on 1 of the cases, are not run/)]);
});

test('an input that is only assumed is reported', () => {
  expect(evaluationWith('c.csv', 'amount,target\n3,a\n').read().notes).toEqual([
    'No column is named input, so "amount" is taken for it.',
  ]);
});

test('a lone column keeps its commas, equal inputs get ids of their own, and long numbers keep their digits', () => {
  const { cases } = evaluationWith(
    'c.csv',
    'input\nHello, there\nHello, there\n{"order": 12345678901234567890}\n',
  ).read();
  expect(cases.slice(0, 2).map(({ id, input }) => [id, input])).toEqual([
    [cases[0].id, 'Hello, there'],
    [`${cases[0].id}-2`, 'Hello, there'],
  ]);
  expect(cases[2].exactInputs).toBe('[{"order":12345678901234567890}]');
});

test.each([
  [
    'c.csv',
    'question,answer\na,b\n',
    /c\.csv:1: No row names a column "input"\. This row has: question, answer/,
  ],
  ['c.csv', 'a,b,target\n1,2,3\n', /c\.csv:2: This case has nothing named "input"\. It has: a, b, target/],
  ['c.csv', 'input,target\nHello, there,other\n', /c\.csv:2: This row has more cells/],
  ['c.csv', 'input,target\n"a\nb",c\n"open,d\ne,f\n', /c\.csv:4: A quote is opened and never closed/],
  ['c.csv', 'input,Input\na,b\n', /Two columns are named "Input"/],
  ['c.csv', 'input,target\na,b\n,c\n', /c\.csv:3: This case has no input/],
  ['c.csv', 'id,input\n1,a\n1,b\n', /c\.csv:3: The case on line 2 has the id "1" too/],
  ['c.csv', Buffer.from('input\nOù\n', 'latin1'), /c\.csv:2: This is not valid UTF-8/],
  ['c.jsonl', '{"input":"a"}\n{input:"b"}\n', /c\.jsonl:2: This is not valid JSON/],
  ['c.xlsx', 'PK', /Save them as \.csv/],
  ['t.yaml', `${head}cases: []\ntreshold: 1\n`, /t\.yaml:4: .*Did you mean "threshold"/],
  ['t.yaml', `${head}cases: []\nthreshold: 90\n`, /t\.yaml:4: threshold: /],
  ['t.yaml', `${head}cases:\n  - input: Re: lamp\n`, /t\.yaml:4: This is not valid YAML/],
  ['t.yaml', `version: 2\n${head}`, /format version 2/],
])('a fault in %s is named: %#', (name, content, message) => {
  expect(evaluationWith(name, content).read).toThrow(message);
});

test('edits of a CSV file leave its title, separator, line ends and other rows as they were', () => {
  const { read, edit, text } = evaluationWith(
    'c.csv',
    '\ufeffMay;\r\n\r\nInput;Target\r\n"one\nline two" ;a\r\nold;b\r\n"gone";c\r\n"last";d',
  );
  const [first, old, gone] = read().cases;
  const { cases } = edit(
    { type: 'update', id: old.id, case: { ...old, target: 'x;y' } },
    { type: 'remove', id: gone.id },
    { type: 'add', case: { input: '=SUM(A1)', followUps: [{ n: 1 }], target: -5 } },
  );
  expect(text()).toBe(
    '\ufeffMay;\r\n\r\nInput;Target;turn 2\r\n"one\nline two" ;a\r\nold;"x;y";\r\n"last";d\r\n\'=SUM(A1);-5;"{""n"":1}"\r\n',
  );
  expect(cases.slice(0, 2).map(({ id }) => id)).toEqual([first.id, old.id]);
  expect(cases.at(-1)).toMatchObject({ input: '=SUM(A1)', followUps: [{ n: 1 }] });
});

test('a file of one column gets a second without its commas turning into cells', () => {
  const { edit } = evaluationWith('c.csv', 'input\nHello, there\n');
  expect(pairs(edit({ type: 'add', case: { input: 'a', target: 'b' } }))).toEqual([
    ['Hello, there', undefined],
    ['a', 'b'],
  ]);
});

test('edits of JSON keep the shape of its rows', () => {
  const row = '{ "vars": {"q": "a"}, "target": 1.0, "note": "n" }';
  for (const [name, content] of [
    ['c.jsonl', `${row}\n${row}\n`],
    ['c.json', `[\n  ${row},\n  ${row}\n]\n`],
  ]) {
    const { read, edit, text } = evaluationWith(name, content);
    const first = read().cases[0];
    const edited = edit(
      { type: 'update', id: first.id, case: { ...first, input: 'b' } },
      { type: 'add', case: { input: 'c' } },
    );
    expect(pairs(edited)).toEqual([
      ['b', 1],
      ['a', 1],
      ['c', undefined],
    ]);
    expect(text().replace(/\s/g, '')).toMatch(
      /\{"vars":\{"q":"b"\},"target":1\.0,"note":"n"\}.*\{"vars":\{"q":"c"\}\}/,
    );
  }
});

test('edits of YAML keep its comments and its spacing', () => {
  const before = `# Sorting.
agent:   Triage     # who is asked
scorers:
  - {type: equals}

cases:
  # The usual ones.
  - input: one   # first
    target: a
  - {input: two,  target: b}
  - input: three
    target: 007

threshold: 0.90
`;
  const { workspace, read, edit, text } = evaluationWith('t.yaml', before);
  const [one, two] = read().cases;
  edit(
    { type: 'update', id: one.id, case: { ...one, target: 'true' } },
    { type: 'remove', id: two.id },
    { type: 'add', case: { input: 'hi', followUps: ['bye'] } },
  );
  editSettings(workspace, 't', { repeat: 3, threshold: undefined });
  expect(pairs(read())).toEqual([
    ['one', 'true'],
    ['three', '007'],
    ['hi', undefined],
  ]);
  expect(text()).toContain(
    '# Sorting.\nagent:   Triage     # who is asked\nscorers:\n  - {type: equals}\n\ncases:\n  # The usual ones.\n',
  );
  expect(text()).toMatch(/# first.*turns:.*\nrepeat: 3\n$/s);
});

test('an edit is refused, and nothing written, when the file changed meanwhile or would no longer open', () => {
  const { workspace, read, edit, file, text } = evaluationWith('c.csv', 'id,input\n1,a\n');
  const { revision } = read();
  writeFileSync(file, 'id,input\n1,mine\n');
  expect(() => editCases(workspace, 't', [{ type: 'remove', id: '1' }], revision)).toThrow(
    /changed since it was read/,
  );
  expect(() => edit({ type: 'add', case: { id: '1', input: 'b' } })).toThrow(/has the id "1" too/);
  expect(() => edit({ type: 'add', case: { input: '' } })).toThrow(/has no input/);
  expect(() => editSettings(workspace, 't', { scorers: [] })).toThrow(/at least one scorer/);
  expect(text()).toBe('id,input\n1,mine\n');
});

test('a new evaluation takes cases, and a YAML file of cases is not listed as one', () => {
  const { workspace } = evaluationWith('c.yaml', '# Cases.\n- input: a\n');
  const settings = { agent: 'Triage', scorers: [{ type: 'equals' }] };
  createEvaluation(workspace, 'new', settings);
  const { file } = editCases(workspace, 'new', [{ type: 'add', case: { input: { order: 7 }, target: 'a' } }]);
  expect(readFileSync(file, 'utf8')).toMatch(/cases:\n {2}- input:\n {6}order: 7\n {4}target: a\n$/);
  expect(listEvaluations(workspace).map(({ name }) => name)).toEqual(['new', 't']);
  expect(() => createEvaluation(workspace, 'new', settings)).toThrow(/already an evaluation/);
  expect(() => createEvaluation(workspace, '../out', settings)).toThrow(/cannot name/);
});

test('an edit reads back as it was given, or is refused', () => {
  const yaml = evaluationWith(
    'c.yaml',
    '- { id: a, input: a, target: &t billing }\n- { id: b, input: b, target: *t }\n',
  );
  const added = yaml.edit({ type: 'add', case: { input: { price: JSON.rawJSON('10.50') } } });
  expect(added.cases.at(-1).input).toEqual({ price: 10.5 });
  expect(() => yaml.edit({ type: 'update', id: 'a', case: { id: 'a', input: 'a', target: 'x' } })).toThrow(
    /other cases/,
  );
  expect(() => yaml.edit({ type: 'remove', id: 'a' })).toThrow(/by its anchor/);

  const csv = evaluationWith('c.csv', 'input,target\nid|input|output|notes,c\n');
  expect(pairs(csv.edit({ type: 'add', case: { input: "'=1" } }))).toEqual([
    ['id|input|output|notes', 'c'],
    ["'=1", undefined],
  ]);
  expect(() => csv.edit({ type: 'add', case: { input: 'input', target: 'target' } })).toThrow(
    /not read back/,
  );
});
