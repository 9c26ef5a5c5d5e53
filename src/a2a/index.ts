export { type AskContext, answerFrom, type OutsideAgentOptions } from './outside-agent.ts';
