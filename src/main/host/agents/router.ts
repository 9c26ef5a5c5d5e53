import { implement } from '@orpc/server';
import { agentsContract } from '../../../api/agents.ts';
import { ConclaveError } from '../../../base/errors.ts';
import { watch } from '../../../base/node/feed.ts';
import { type LogLine, statusError } from '../../../model/agents/agent.ts';
import { addRequirement } from '../../../workspace/agents/requirements.ts';
import { homeOf } from '../../../workspace/agents/sources.ts';
import type { Instance } from '../../supervisor/instance.ts';
import { watchUsage } from '../../supervisor/usage.ts';
import { demo } from './demo.ts';
import { diagnoseHost } from './doctor.ts';
import { folderRoutes } from './folder-routes.ts';
import type { Parts } from './parts.ts';

export function agentsRouter(parts: Parts) {
  const { supervisor, groups, grants, secrets, traffic } = parts;
  const api = implement(agentsContract);
  const snapshot = () => ({ agents: supervisor.list(), groups: groups.list(), notices: supervisor.notices });

  function launch(how: 'start' | 'restart', { names, wait }: { names: string[]; wait?: boolean }) {
    const instances = supervisor.current(names);
    for (const instance of instances) instance.requireTrust();
    for (const instance of instances) instance[how]();
    return Promise.all(instances.map((instance) => (wait ? instance.settled() : instance.info())));
  }

  async function stop(instances: Instance[]) {
    await Promise.all(instances.map((instance) => instance.stop()));
    return instances.map((instance) => instance.info());
  }

  return api.router({
    ...folderRoutes(parts),

    list: api.list.handler(() => {
      supervisor.refresh();
      return snapshot();
    }),
    get: api.get.handler(({ input }) => supervisor.get(input.name).info()),
    watch: api.watch.handler(({ signal }) => {
      // A window has opened. Its first Start need not wait for the shell.
      void supervisor.askLoginShell();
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
      addRequirement(homeOf(instance.folder.path, statusError(instance.status)?.where?.file), input.package);
      instance.restart();
      return instance.settled();
    }),
    answerTravel: api.answerTravel.handler(({ input }) => {
      const { name, run } = supervisor.get(input.name);
      if (!run?.details.travel) throw new ConclaveError('not_asking', `${name} is not asking to travel.`);
      run.answerTravel(input.allow);
    }),
    demo: api.demo.handler(demo(parts)),
    doctor: api.doctor.handler(() => diagnoseHost(parts)),

    terminal: {
      read: api.terminal.read.handler(({ input, signal }) =>
        supervisor.get(input.name).output.read(input.after, signal),
      ),
      write: api.terminal.write.handler(({ input }) => supervisor.get(input.name).write(input.text)),
      resize: api.terminal.resize.handler(({ input: { name, ...size } }) =>
        supervisor.get(name).resize(size),
      ),
    },

    logs: api.logs.handler(async ({ input: { name, search = '', limit } }) => {
      const instances = name === undefined ? supervisor.instances : [supervisor.get(name)];
      const cursor = name === undefined ? undefined : instances[0]?.output.cursor;
      const found = { lines: [] as LogLine[], total: 0, cursor };
      // One at a time: each log may be megabytes.
      for (const { output } of instances) {
        const { lines, total } = await output.log.read(search, limit);
        found.lines = found.lines
          .concat(lines)
          .sort((a, b) => a.at - b.at)
          .slice(-limit);
        found.total += total;
      }
      return found;
    }),

    groups: {
      save: api.groups.save.handler(({ input: { replaces, ...group } }) => groups.save(group, replaces)),
      remove: api.groups.remove.handler(({ input }) => groups.remove(input.name)),
      start: api.groups.start.handler(({ input }) => groups.start(input.name)),
      stop: api.groups.stop.handler(({ input }) => groups.stop(input.name)),
    },

    secrets: {
      list: api.secrets.list.handler(() => ({ secrets: grants.list(), keptIn: secrets.protection() })),
      set: api.secrets.set.handler(({ input }) => secrets.set(input.name, input.value)),
      grant: api.secrets.grant.handler(({ input }) => {
        // A grant outlives a folder that was deleted by hand, and must not block changes to the others.
        const held = grants.list().find(({ name }) => name === input.name)?.agents ?? [];
        const agentOf = (name: string) => (held.includes(name) ? name : supervisor.get(name).folder.agent);
        grants.grant(input.name, input.agents.map(agentOf));
      }),
      remove: api.secrets.remove.handler(({ input }) => grants.remove(input.name)),
    },
  });
}
