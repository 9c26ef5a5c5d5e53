import { addAgentsCommands } from './agents/commands.ts';
import { addAppCommands } from './app/commands.ts';
import { addApprovalCommands } from './approvals/commands.ts';
import { addBudgetCommands } from './budget/commands.ts';
import { addClusterCommands } from './cluster/commands.ts';
import { addDebuggerCommands } from './debugger/commands.ts';
import { addFlowCommand } from './debugger/flow.ts';
import { addDnaCommands } from './dna/commands.ts';
import { addEngineCommands } from './engine/commands.ts';
import { addLoomCommands } from './loom/commands.ts';
import { addTrafficCommands } from './messages/commands.ts';
import { rootCommand } from './root-command.ts';
import { addRunCommands } from './run/commands.ts';

export const program = rootCommand();

addAppCommands(program);
addAgentsCommands(program);
addRunCommands(program);
addApprovalCommands(program);
addTrafficCommands(program);
addDebuggerCommands(program);
addFlowCommand(program);
addDnaCommands(program);
addEngineCommands(program);
addBudgetCommands(program);
addLoomCommands(program);
addClusterCommands(program);
