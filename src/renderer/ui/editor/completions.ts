// biome-ignore-all lint/suspicious/noTemplateCurlyInString: `${1:name}` is Monaco's syntax for a snippet's blanks
export interface Completion {
  label: string;
  snippet: string;
  detail: string;
  /** Offered only when the text before the word matches; without it, only where no dot precedes the word. */
  after?: RegExp;
}

type Rows = [snippet: string, detail: string][];

function offer(rows: Rows, after?: RegExp): Completion[] {
  return rows.map(([snippet, detail]) => ({ label: snippet.replace(/\W.*/s, ''), snippet, detail, after }));
}

const onAgent = /\b(agent|client|self)\.$/;
const logLevels = (...levels: string[]): Rows => levels.map((level) => [`${level}($1)`, 'Writes to the log']);

export const completions: Record<'typescript' | 'python', Completion[]> = {
  typescript: [
    ...offer([
      ["createAgent({ name: '${1:Name}' })", 'Defines an agent'],
      ["move('${1:trigger}')", "Goes on to the route's target"],
      ["stay('${1:trigger}')", "Remains at the route's source"],
      ["test('${1:trigger}')", "Proposes only the route's label"],
      ["onActions: ['${1|move,stay,test|}']", 'Sender option: run after these actions'],
      ["onTriggers: ['${1:trigger}']", 'Sender option: run after these triggers'],
      ['every: ${1:1}', 'Sender option: run every so many seconds'],
      ['runWhile: () => $1', 'Sender option: pause while false'],
      ['multi: true', 'Sender option: returns a list'],
      ['useData: true', "Sender option: takes the event's data"],
      ["dataMode: '${1|live,snapshot|}'", 'Sender option: the data itself, or a copy'],
      ['whenData: (data) => $1', 'Sender option: run only for such data'],
      ['priority: ${1:0}', 'Lower runs first'],
      ['schema: $1', 'Only payloads that fit'],
    ]),
    ...offer(
      [
        ["receive('${1:route}', ({ content }) => {\n\t$0\n})", 'Handles messages'],
        ["send('${1:route}', { $2 }, () => $0)", 'Sends what the handler returns'],
        ["hook('${1|receive,send|}', (payload) => $0)", 'Passes on, replaces or drops each payload'],
        ['uploadStates(() => $0)', 'Reports the state'],
        ['downloadStates((proposals) => {\n\t$0\n})', 'Commits the proposed states'],
        ["travelTo('${1:host}', ${2:8888})", 'Moves to another relay'],
        ['quit()', 'Stops the agent'],
        ['run()', 'Connects, and runs until stopped'],
        ['log', "The agent's logger"],
      ],
      onAgent,
    ),
    ...offer(logLevels('debug', 'info', 'warn', 'error'), /\blog\.$/),
  ],
  python: [
    ...offer([
      ['SummonerClient(name="${1:Name}")', 'Defines an agent'],
      ['Move(Trigger.${1:ok})', "Goes on to the route's target"],
      ['Stay(Trigger.${1:ok})', "Remains at the route's source"],
      ['Test(Trigger.${1:ok})', "Proposes only the route's label"],
      ['on_actions={Action.${1|MOVE,STAY,TEST|}}', 'Sender option: run after these actions'],
      ['on_triggers={Trigger.${1:ok}}', 'Sender option: run after these triggers'],
      ['every=${1:1.0}', 'Sender option: run every so many seconds'],
      ['run_while=lambda: $1', 'Sender option: pause while false'],
      ['multi=True', 'Sender option: returns a list'],
      ['use_data=True', "Sender option: takes the event's data"],
      ['data_mode="${1|live,snapshot|}"', 'Sender option: the data itself, or a copy'],
      ['when_data=lambda data: $1', 'Sender option: run only for such data'],
      ['priority=${1:0}', 'Lower runs first'],
    ]),
    ...offer(
      [
        ['receive(route="${1:route}")', 'Decorator: handles messages'],
        ['send(route="${1:route}")', 'Decorator: sends what the handler returns'],
        [
          'hook(direction=Direction.${1|RECEIVE,SEND|})',
          'Decorator: passes on, replaces or drops each payload',
        ],
        ['upload_states()', 'Decorator: reports the state'],
        ['download_states()', 'Decorator: commits the proposed states'],
        ['travel_to(host="${1:host}", port=${2:8888})', 'Moves to another relay; await it'],
        ['quit()', 'Stops the agent; await it'],
        ['flow()', "The agent's flow"],
        ['logger', "The agent's logger"],
      ],
      onAgent,
    ),
    ...offer(logLevels('debug', 'info', 'warning', 'error'), /\blogger\.$/),
  ],
};
