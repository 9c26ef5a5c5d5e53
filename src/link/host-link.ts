import { connect, type Socket } from 'node:net';
import { agentEnv } from '../model/agents/reports.ts';
import { Channel } from './channel.ts';
import { hello } from './hello.ts';

let link: Channel | undefined;
let agent: Channel | undefined;

/** Connects with the variables of an invitation. */
export function openLink(env: NodeJS.ProcessEnv): Channel {
  const channel = new Channel(connect(env[agentEnv.link] ?? ''), { unrefWhenIdle: true });
  channel.notify(hello, env[agentEnv.linkToken] ?? '');
  return channel;
}

/** This agent's channel to the host that started it; undefined when it runs on its own. */
export function hostLink(): Channel | undefined {
  if (link || !process.env[agentEnv.link]) return link;
  link = openLink(process.env);
  // A program that the agent starts in turn must not pass for the agent.
  delete process.env[agentEnv.link];
  delete process.env[agentEnv.linkToken];
  return link;
}

/**
 * Connects a strand's process to its agent's. If the agent has a host, this is also the strand's link, since the
 * agent passes on what is for the host.
 */
export function linkToAgent(socket: Socket, hasHost: boolean): void {
  agent = new Channel(socket, { unrefWhenIdle: true });
  if (hasHost) link = agent;
}

/** In a strand's process, its channel to the agent's. */
export function agentProcess(): Channel | undefined {
  return agent;
}
