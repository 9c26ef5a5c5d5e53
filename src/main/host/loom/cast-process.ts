import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { ConclaveError } from '../../../base/errors.ts';
import { modulePath } from '../../../base/node/paths.ts';
import { type EngineLink, serveEngine } from '../../../deployment/loom/engine-link.ts';
import { inheritedEnv } from '../../../launch/environment.ts';
import type { LinkServer } from '../../../link/link-server.ts';
import { agentEnv } from '../../../model/agents/reports.ts';
import type { LoomContext } from './context.ts';

/** A process that the loom started in order to cast, fork or resume. */
export interface Helper {
  link: EngineLink;
  stop(): Promise<void>;
}

const GRACE_MS = 3000;

/** Runs cantrips that are plain data, so that no gate and no model's code ever runs in the host. */
export async function startCastProcess(context: LoomContext, links: LinkServer): Promise<Helper> {
  const { workspace, secrets } = context;
  const linked = Promise.withResolvers<EngineLink>();
  const invitation = links.invite((channel) =>
    linked.resolve(serveEngine(context, channel, '', process.env)),
  );
  const child = spawn(process.execPath, [modulePath('main/host/loom/cast-main')], {
    cwd: workspace.root,
    env: {
      ...inheritedEnv(process.env.PATH ?? ''),
      ...invitation.env,
      [agentEnv.workspace]: workspace.root,
      ELECTRON_RUN_AS_NODE: '1',
    },
    stdio: ['ignore', 'ignore', 'pipe'],
    windowsHide: true,
  });
  let said = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    said = (said + text).slice(-4000);
  });
  const exited = once(child, 'close')
    .catch((error: Error) => (said = error.message))
    .then(() => {
      invitation.revoke();
      linked.reject(
        new ConclaveError('cast_failed', `The engine's process did not start. ${secrets.mask(said)}`),
      );
    });

  const link = await linked.promise;
  return {
    link,
    async stop() {
      link.channel.close();
      const overdue = setTimeout(() => child.kill('SIGKILL'), GRACE_MS);
      await exited;
      clearTimeout(overdue);
    },
  };
}
