import { agentsContract } from './agents.ts';
import { appContract } from './app.ts';
import { budgetContract } from './budget.ts';
import { chatContract } from './chat.ts';
import { clusterContract } from './cluster.ts';
import { debuggerContract } from './debugger.ts';
import { dnaContract } from './dna.ts';
import { evaluationsContract } from './evaluations.ts';
import { evolveContract } from './evolve.ts';
import { loomContract } from './loom.ts';
import { messagesContract } from './messages.ts';
import { requestsContract } from './requests.ts';
import { spansContract } from './spans.ts';

/** The one API behind the window, the browser and the command line. */
export const contract = {
  app: appContract,
  agents: agentsContract,
  messages: messagesContract,
  loom: loomContract,
  spans: spansContract,
  debugger: debuggerContract,
  dna: dnaContract,
  evaluations: evaluationsContract,
  evolve: evolveContract,
  budget: budgetContract,
  chat: chatContract,
  requests: requestsContract,
  cluster: clusterContract,
};
