import { ConclaveError } from '../../base/errors.ts';
import { Execution } from '../../launch/executor/execution.ts';
import { onPipes } from '../../launch/executor/pipes.ts';
import { ownModuleCommand } from '../../launch/plan.ts';
import { agentEnv } from '../../model/agents/reports.ts';
import type { Deployment } from '../deployment.ts';
import type { EngineLink } from '../loom/engine-link.ts';

/** A process whose engine has a thread's gates, and so can cast, fork or resume it. */
export interface EngineProcess {
  link: EngineLink;
  stop(): Promise<void>;
}

const STOP_GRACE_MS = 3000;

/** Starts a process for cantrips that are plain data, so that no gate and no model's code runs in the host. */
export async function startCastProcess(deployment: Deployment): Promise<EngineProcess> {
  const { workspace, secrets } = deployment.config;
  const linked = Promise.withResolvers<EngineLink>();
  const invitation = deployment.invite((channel) =>
    linked.resolve(deployment.serveEngine(channel, { name: '', agent: '' }, process.env)),
  );
  const env = { ...(await deployment.inherited()), ...invitation.env, [agentEnv.workspace]: workspace.root };
  let printed = '';
  const execution = new Execution(
    ownModuleCommand('engine/host/cast-main', [], workspace.root, env),
    onPipes(),
    (text) => {
      printed = (printed + text).slice(-4000);
    },
  );
  void execution.ended.then(() => {
    invitation.revoke();
    linked.reject(
      new ConclaveError('cast_failed', `The engine's process did not start. ${secrets.mask(printed)}`),
    );
  });

  const link = await linked.promise;
  return {
    link,
    async stop() {
      // It ends by itself once its link has closed.
      link.channel.close();
      const overdue = setTimeout(() => void execution.stop('tree', 0), STOP_GRACE_MS);
      await execution.ended;
      clearTimeout(overdue);
    },
  };
}
