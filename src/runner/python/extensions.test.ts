import { once } from 'node:events';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { agentsHost } from '../../main/host/agents/test-support/agents.ts';

const lesson = `import json
from summoner.aurora import SummonerAgent
from summoner.protocol import Direction
from summoner.shouting import shout
from summoner.visionary import ClientFlowVisualizer

viz = ClientFlowVisualizer(title="Graph", port=1)
agent = SummonerAgent(name="Lesson")

@agent.hook(Direction.RECEIVE)
async def unwrap(message):
    return message["content"]

@agent.keyed_receive("waiting", key_by="player", seq_by="seq")
async def on_move(payload):
    viz.push_states({payload["player"]: [shout(payload["word"])]})

viz.attach_logger(agent.logger)
viz.start(open_browser=True)
viz.set_graph_from_dna(json.loads(agent.dna()))
viz.push_states(["waiting"])
agent.run(config_dict={})
`;

test("Summoner's extensions work, one of the user's own loads, and its server runs a relay", async () => {
  const { write, start, agents, api, printed, status } = await agentsHost();
  write('Lesson', {
    'agent.py': lesson,
    'tooling/shouting/__init__.py': 'from tooling.letters import upper as shout',
    'tooling/letters/__init__.py': 'upper = str.upper',
  });
  write('Server', {
    'agent.py': 'from summoner.server import SummonerServer\nSummonerServer(name="Mine").run(port=0)',
  });
  await Promise.all([start('Lesson'), start('Server')]);
  const states = () => expect.poll(async () => (await agents.get({ name: 'Lesson' })).states);
  await states().toEqual(['waiting']);
  await api.messages.send({ text: '{"player": "a", "seq": 1, "word": "moved"}' });
  await states().toEqual(['MOVED']);

  await status('Server').toEqual({ type: 'off_relay' });
  const port = Number(await printed('Server', /127\.0\.0\.1:(\d+)/));
  const listener = connect(port, '127.0.0.1');
  await once(listener, 'connect');
  const talker = connect(port, '127.0.0.1');
  talker.write('hello\n');
  await once(listener, 'readable');
  const heard = text(listener);
  await agents.stop({ names: ['Server'] });
  expect(await heard).toMatch(/"content": ?"hello"/);
  talker.destroy();
});
