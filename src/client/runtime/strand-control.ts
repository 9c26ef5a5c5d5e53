import { errorInfo } from '../../base/errors.ts';
import { travelRequest } from '../../model/agents/reports.ts';
import type { Endpoint } from '../../model/messages/relay.ts';
import { readStates } from '../../protocol/flow.ts';
import type { Asking } from '../asking/asking.ts';
import { checkAddress } from '../connection/addresses.ts';
import { type RelayChoice, showAddress } from '../connection/connection.ts';
import type { Logger } from '../log.ts';
import type { Realm, RealmCall, Strand, StrandControl } from '../strand.ts';
import type { RunningStrand } from './running-strand.ts';
import type { SharedServices } from './strand-context.ts';
import { Work } from './work.ts';

/** The parts of the runtime that a strand's code can act on. */
interface RunningAgent {
  shared: SharedServices;
  strands: RunningStrand[];
  asking: Asking;
  relays: RelayChoice;
  log: Logger;
}

/** The realms whose code `strand` runs. */
export function realmsOf(strand: Strand): Realm[] {
  return [...strand.realms, ...strand.genes.map((gene) => gene.realm)];
}

/** What the code in `realm` can do to the agent around it: ask, send, travel, quit and the like. */
export function controlFor(realm: Realm, agent: RunningAgent): StrandControl {
  const { strands, asking, shared } = agent;
  const owners = strands.filter(({ strand }) => strand.realms.includes(realm));
  const users = strands.filter(({ strand }) => realmsOf(strand).includes(realm));
  const home = (owners[0] ?? users[0]) as RunningStrand;
  const { context } = home;
  const workOf = (call: RealmCall | undefined) => (call instanceof Work ? call : undefined);
  return {
    log: context.log,
    ask: (name, envelope, options, call) => asking.ask(context, name, envelope, options, workOf(call)),
    stream: (text, call) => workOf(call)?.asked?.stream(text),
    send: (envelope, call) => home.send(envelope, workOf(call)),
    approve: async (action, details, signal, call) => {
      const { askApproval } = await import('../asking/approval.ts');
      return askApproval(context, action, details, signal, call);
    },
    report: (error) => context.report(error),
    // The first state may come before the host has said whether it traces, so it is reported either way.
    show: (states) => shared.tracer.saw(context.name, readStates(states), true),
    quit: (call) => {
      if (call instanceof Work) call.discarded = true;
      for (const strand of owners) strand.abandon();
    },
    fail: (error) => {
      for (const strand of users) strand.abandon(error);
    },
    travelTo: (host, port, call) => {
      const go = () => void travel(agent, host, port).catch((error) => context.report(errorInfo(error)));
      if (call instanceof Work) call.whenFinished(go);
      else go();
    },
  };
}

async function travel(agent: RunningAgent, host: string, port: number): Promise<void> {
  const destination = checkAddress(host, port);
  if (!(await mayTravel(agent, destination))) {
    agent.log.warn(`Travel to ${showAddress(destination)} was not allowed, so the agent stays where it is.`);
    return;
  }
  agent.log.info(`Travelling to ${showAddress(destination)}.`);
  agent.shared.connection.travelTo(destination);
}

/** An agent that the app runs needs the user's consent to go anywhere but the app's own relay. */
async function mayTravel({ relays, shared }: RunningAgent, destination: Endpoint): Promise<boolean> {
  const { hosted, primary } = relays;
  if (!hosted || showAddress(destination) === showAddress(primary)) return true;
  return (await shared.link?.call(travelRequest, destination).catch(() => false)) === true;
}
