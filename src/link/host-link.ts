import { connect } from 'node:net';
import { agentEnv } from '../model/agents/reports.ts';
import { Channel } from './channel.ts';
import { hello } from './hello.ts';

let link: Channel | undefined;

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
