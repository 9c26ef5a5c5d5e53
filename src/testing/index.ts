import '../base/node/require-node.ts';

export { type Script, type ScriptedReply, scriptedLlm } from '../engine/providers/scripted.ts';
export type { InProcessOptions, ProcessOptions, TestAgent, TestProcess } from './test-agent.ts';
export { startTestRelay, type TestRelay } from './test-relay.ts';
