import { type A2aServer, type ServedAgent, startA2aServer } from '../../a2a/server.ts';
import { ConclaveError, errorInfo } from '../../base/errors.ts';
import { mapStrings } from '../../base/map-strings.ts';
import { SecretFilter } from '../../base/secret-filter.ts';
import { agentOfInstance } from '../../model/agents/agent.ts';
import { listen } from '../../relay/address.ts';
import { a2aToken, ensureA2aToken } from '../../workspace/secrets/control-tokens.ts';
import type { Agents } from './agents/agents-service.ts';
import type { Core } from './core.ts';
import type { Traffic } from './traffic/traffic-service.ts';

/** Serves the agents that answer on this host's own relay over A2A, with secrets masked in all that they say. */
export function serveA2a(
  { secrets, traffic: { asking }, agents }: Core & { traffic: Traffic; agents: Agents },
  port: number,
): Promise<A2aServer> {
  const masked = <T>(value: T): T => mapStrings(value, secrets.mask);

  const served = (name: string): ServedAgent => ({
    name,
    description: agents.list().find((row) => row.name === name)?.description,
    ask(payload, { onText, ...options }) {
      const filter = new SecretFilter(secrets);
      const { request, answer } = asking.ask(name, payload, {
        ...options,
        from: 'A2A',
        onText(piece) {
          const text = filter.write(piece);
          if (text) onText?.(text);
        },
      });
      return {
        request,
        answer: answer.then(
          (given) => masked(given.payload),
          (error) => Promise.reject(ConclaveError.from(masked(errorInfo(error)))),
        ),
      };
    },
  });

  ensureA2aToken(secrets);
  return startA2aServer({
    listen: (server) => listen(server, { host: '127.0.0.1', port }),
    token: () => a2aToken(secrets),
    agents() {
      const here = asking.answerers().filter(({ address }) => address !== undefined);
      return [...new Set(here.map(({ name }) => agentOfInstance(name)))].map(served);
    },
  });
}
