import type { Deployment } from '../../../deployment/deployment.ts';
import type { DebuggerContext } from '../debugger/context.ts';
import type { Probes } from '../debugger/probes.ts';

export type BudgetContext = DebuggerContext & { deployment: Deployment; probes: Probes };
