import { implement } from '@orpc/server';
import { agentsContract } from '../../../api/agents.ts';
import { ConclaveError } from '../../../base/errors.ts';
import { anyOf, watch } from '../../../base/node/feed.ts';
import { requireInPlace } from '../../../base/node/pinned-folders.ts';
import { type LogLine, statusError } from '../../../model/agents/agent.ts';
import { Removals } from '../../../workspace/agents/removals.ts';
import { homeOf } from '../../../workspace/agents/sources.ts';
import { addPackage } from '../../../workspace/projects/packages.ts';
import { whileLocked } from '../../../workspace/shared-file.ts';
import type { Instance } from '../../supervisor/instance.ts';
import { watchUsage } from '../../supervisor/usage.ts';
import type { AgentsContext } from './context.ts';
import { demo } from './demo.ts';
import { diagnoseHost } from './doctor.ts';
import { editRoutes } from './edit-routes.ts';

export function agentsRouter(context: AgentsContext) {
  const { supervisor, savedGroups, groups, lastRunning, monitor, traffic, workspace } = context;
  const api = implement(agentsContract);
  const removals = new Removals(context.settings);
  const edits = editRoutes(context);
  const snapshot = () => ({
    agents: supervisor.list().map((row) => ({ ...row, replacedAt: removals.last(row.agent) })),
    groups: savedGroups.list(),
    wasRunning: lastRunning.offered(),
    // A fault of the whole workspace is listed first, since it would explain any other.
    notices: monitor.notice ? [monitor.notice] : supervisor.notices,
  });

  function launch(how: 'start' | 'restart', { names, wait }: { names: string[]; wait?: boolean }) {
    requireInPlace(workspace.data);
    const instances = supervisor.current(names);
    for (const instance of instances) instance.requireTrust();
    for (const instance of instances) instance[how]();
    return Promise.all(instances.map((instance) => (wait ? instance.settled() : instance.info())));
  }

  async function stop(instances: Instance[]) {
    await Promise.all(instances.map((instance) => instance.stop()));
    return instances.map((instance) => instance.info());
  }

  const instancesOf = (name?: string) => (name === undefined ? supervisor.instances : [supervisor.get(name)]);

  async function readLogs({ name, search = '', limit }: { name?: string; search?: string; limit: number }) {
    const instances = instancesOf(name);
    const cursor = name === undefined ? undefined : instances[0]?.output.cursor;
    const found = { lines: [] as LogLine[], total: 0, cursor };
    // The logs are read one at a time, since each may be megabytes.
    for (const { output } of instances) {
      const { lines, total } = await output.log.read(search, limit);
      found.lines = found.lines
        .concat(lines)
        .sort((a, b) => a.at - b.at)
        .slice(-limit);
      found.total += total;
    }
    return found;
  }

  return api.router({
    ...edits,

    list: api.list.handler(() => {
      monitor.check();
      supervisor.refresh();
      return snapshot();
    }),
    get: api.get.handler(({ input }) => supervisor.get(input.name).info()),
    watch: api.watch.handler(({ signal }) => {
      // A window has opened, so the login shell is asked now and its first Start need not wait.
      void context.deployment.inherited();
      return watch(supervisor.changes.add, snapshot, { signal, everyMs: 100 });
    }),
    usage: api.usage.handler(({ signal }) =>
      watchUsage(
        () => supervisor.survey(),
        () => traffic.peers(),
        signal,
      ),
    ),

    start: api.start.handler(({ input }) => launch('start', input)),
    restart: api.restart.handler(({ input }) => launch('restart', input)),
    stop: api.stop.handler(({ input }) => stop(input.names.map((name) => supervisor.get(name)))),
    stopAll: api.stopAll.handler(() => {
      groups.abortStarts();
      for (const instance of supervisor.instances) instance.ignoreSaves();
      return stop(supervisor.instances.filter((instance) => instance.active));
    }),
    install: api.install.handler(({ input }) => {
      const instance = supervisor.get(input.name);
      instance.requireTrust();
      const { folder } = instance;
      const home = homeOf(folder.root, statusError(instance.status)?.where?.file);
      const target = home === folder.root ? folder : { path: home, root: home };
      whileLocked(workspace, () => addPackage(target, input.package));
      supervisor.refresh();
      instance.restart();
      return instance.settled();
    }),
    declineRestart: api.declineRestart.handler(() => lastRunning.decline()),
    answerTravel: api.answerTravel.handler(({ input }) => {
      const { name, run } = supervisor.get(input.name);
      if (!run?.details.travel) throw new ConclaveError('not_asking', `${name} is not asking to travel.`);
      run.answerTravel(input.allow);
    }),
    demo: api.demo.handler(demo(context)),
    doctor: api.doctor.handler(() => diagnoseHost(context)),

    terminal: {
      read: api.terminal.read.handler(({ input, signal }) =>
        supervisor.get(input.name).output.read(input.after, signal),
      ),
      write: api.terminal.write.handler(({ input }) => supervisor.get(input.name).write(input.text)),
      resize: api.terminal.resize.handler(({ input: { name, ...size } }) =>
        supervisor.get(name).resize(size),
      ),
    },

    logs: api.logs.handler(({ input }) => readLogs(input)),
    watchLogs: api.watchLogs.handler(({ input, signal }) => {
      const onOutput = anyOf(...instancesOf(input.name).map(({ output }) => output.onChange));
      return watch(onOutput, () => readLogs(input), { signal, everyMs: 500 });
    }),

    groups: {
      ...edits.groups,
      start: api.groups.start.handler(({ input }) => {
        requireInPlace(workspace.data);
        return groups.start(input.name);
      }),
      stop: api.groups.stop.handler(({ input }) => groups.stop(input.name)),
    },
  });
}
