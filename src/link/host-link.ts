import { connect } from 'node:net';
import { agentEnv } from '../model/agents/reports.ts';
import { Channel } from './channel.ts';
import { hello } from './hello.ts';

let link: Channel | undefined;

/** This agent's channel to the host that started it; undefined when it runs on its own. */
export function hostLink(): Channel | undefined {
  const path = process.env[agentEnv.link];
  if (link || !path) return link;
  link = new Channel(connect(path), { unrefWhenIdle: true });
  link.notify(hello, process.env[agentEnv.linkToken] ?? '');
  // A program that the agent starts in turn must not pass for the agent.
  delete process.env[agentEnv.link];
  delete process.env[agentEnv.linkToken];
  return link;
}
