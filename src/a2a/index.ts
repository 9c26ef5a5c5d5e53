export { answerFrom } from './outside-agent.ts';
