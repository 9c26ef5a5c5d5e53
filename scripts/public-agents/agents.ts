import type { LaunchedAgent, TestRun } from './test-run.ts';

/** One of Summoner's public agents, and a check that it is doing its job. */
export interface PublicAgent {
  args?: string[];
  /** Absent for an agent that has no handlers. */
  works?(testRun: TestRun, agent: LaunchedAgent): Promise<void>;
}

const sends = (pattern: RegExp): PublicAgent => ({ works: (testRun) => testRun.hears(pattern) });

const answers = (payload: unknown, pattern: RegExp): PublicAgent => ({
  works(testRun) {
    testRun.say(payload);
    return testRun.hears(pattern);
  },
});

const logs = (payload: unknown, pattern: RegExp): PublicAgent => ({
  works(testRun, agent) {
    testRun.say(payload);
    return agent.prints(pattern);
  },
});

const chats: PublicAgent = {
  async works(testRun, agent) {
    await agent.prints(/> /);
    agent.type('typed by hand');
    await testRun.hears(/typed by hand/);
    testRun.say('from a peer');
    await agent.prints(/\[Received\] from a peer/);
  },
};

const exam = { args: ['--qa', 'qa_foundations.json'], ...answers('start', /Q#?\d/) };
const walksCycle = answers('ab', /"via":"ab","action":"MOVE"/);
const gameMaster = answers({ type: 'tick', pid: 'probe', keys: {} }, /world_state.*probe/);
const registration = { from: 'probe', to: null, intent: 'register' };
const registers = sends(/"intent":"register"/);

/** The agents that need no account, by their folder's name without `agent_`. */
export const offlineAgents: Record<string, PublicAgent> = {
  ChatAgent_0: chats,
  ChatAgent_1: chats,
  ChatAgent_2: chats,
  ChatAgent_3: chats,
  ConnectAgent_0: logs('to the inbox', /\[Received\].*to the inbox/),
  ConnectAgent_1: logs('to the inbox', /\[Received\].*to the inbox/),
  DNACloneAgent_0: walksCycle,
  DNAMergeAgent_0: walksCycle,
  DNAMergeAgent_1: walksCycle,
  DNAMergeAgent_2: walksCycle,
  EchoAgent_0: answers({ n: 1 }, /"n":1/),
  EchoAgent_1: answers({ n: 1 }, /"n":1/),
  EchoAgent_2: answers({ n: 1 }, /"n":1,"from":/),
  ExamAgent_0: exam,
  ExamAgent_1: exam,
  GameMasterAgent_0: gameMaster,
  GameMasterAgent_1: gameMaster,
  GamePlayerAgent_0: sends(/"type":"tick"/),
  GamePlayerAgent_1: sends(/"type":"tick"/),
  GamePlayerAgent_2: sends(/"type":"tick"/),
  HSAgent_0: registers,
  HSAgent_1: { args: ['--name', 'alice'], ...registers },
  HSBuyAgent_0: answers(registration, /"intent":"confirm"/),
  HSSellAgent_0: registers,
  InputAgent: chats,
  RateLimitAgent_0: sends(/Lorem ipsum/),
  RateLimitAgent_1: sends(/Lorem ipsum/),
  RateLimitAgent_2: sends(/Lorem ipsum/),
  RecvAgent_0: logs('keep this', /messages stored/),
  RecvAgent_1: logs('keep this', /messages stored/),
  RecvAgent_2: logs({ from: 'probe', text: 'keep this' }, /messages stored/),
  ReportAgent_0: answers('news', /news/),
  ReportAgent_1: answers('news', /news/),
  SendAgent_0: sends(/Hello Server!/),
  SendAgent_1: sends(/Hello Server!","from":/),
  template: {},
};
