import { z } from 'zod';
import { errorInfo } from '../../base/errors.ts';
import { processAgent } from '../../link/current-ask.ts';
import { configError, GateError } from '../errors.ts';
import { refuseStrayKeys } from '../options.ts';
import { type Gate, gate } from './gate.ts';

export interface AgentGateOptions {
  /** The agent to ask, or a strand of this one. */
  agent: string;
  /** Tells the model what the agent is good for. */
  description: string;
  /** Defaults to `ask_` and the agent's name. */
  name?: string;
  /** An object schema, whose value is the payload. Without it the model writes a text, and that is the payload. */
  input?: z.ZodType;
  timeoutMs?: number;
  /** Each call waits for the user's consent. */
  approval?: boolean;
}

const Text = z.object({ text: z.string().describe('What to ask, with all that the agent needs to know') });

/**
 * A gate that asks another agent. The model reads the answer, or why there was none.
 *
 * @example
 * gates: [agentGate({ agent: 'Billing', description: 'Answers questions about invoices.' }), 'done']
 */
export function agentGate(options: AgentGateOptions): Gate {
  refuseStrayKeys('agentGate()', options, ['agent', 'description', 'name', 'input', 'timeoutMs', 'approval']);
  const { agent, description, input, timeoutMs, approval } = options;
  if (typeof agent !== 'string' || !agent.trim())
    throw configError('bad_gate', 'agentGate() needs the name of an agent.', "Give it { agent: 'Billing' }.");
  return gate({
    name: options.name ?? `ask_${agent.toLowerCase().replace(/\W+/g, '_')}`.slice(0, 64),
    description,
    input: input ?? Text,
    approval,
    async run(given, { signal }) {
      if (!processAgent.ask) {
        const hint = "Cast it in an agent's handler, after run().";
        throw configError(
          'not_running',
          `${agent} cannot be asked, since no agent runs in this process.`,
          hint,
        );
      }
      try {
        return await processAgent.ask(agent, input ? given : Text.parse(given).text, { signal, timeoutMs });
      } catch (error) {
        signal.throwIfAborted();
        const { code, message } = errorInfo(error);
        throw new GateError(code, message);
      }
    },
  });
}
