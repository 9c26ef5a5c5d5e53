import type { Benchmark } from '../support/part.ts';
import { asking } from './asking.ts';
import { client, tracing } from './client.ts';
import { cluster } from './cluster.ts';
import { command } from './command.ts';
import { engine } from './engine.ts';
import { evaluation } from './evaluation.ts';
import { evolve } from './evolve.ts';
import { fleet } from './fleet.ts';
import { flood } from './flood.ts';
import { gateway } from './gateway.ts';
import { graphs } from './graphs.ts';
import { history } from './history.ts';
import { launch } from './launch.ts';
import { limits } from './limits.ts';
import { latency, relay } from './relay.ts';
import { scaling } from './scaling.ts';
import { start } from './start.ts';
import { soak, stream } from './stream.ts';
import { views } from './views.ts';

export const parts: Record<string, { title: string; part: Benchmark }> = {
  relay: { title: 'deliveries of 200 B for each CPU-second', part: relay },
  latency: { title: 'until the last of ten clients has a message', part: latency },
  client: { title: "an echo agent in the app, against Summoner's client", part: client },
  tracing: { title: 'what tracing costs an agent', part: tracing },
  asking: { title: 'an ask and its answer, against a bare message and its echo', part: asking },
  engine: { title: 'a durable turn', part: engine },
  gateway: { title: "passing on and storing another program's model calls", part: gateway },
  evolve: { title: 'held-out scores of the search over genes, with scripted models', part: evolve },
  evaluation: { title: '1,000 cases on an instant stand-in model, against promptfoo', part: evaluation },
  scaling: { title: 'CPU for an input, against a tenth of it', part: scaling },
  limits: { title: 'going far past each limit', part: limits },
  history: { title: '1,000,000 messages and 100,000 turns, against a hundredth of that', part: history },
  start: { title: 'from the command until an agent has connected', part: start },
  command: { title: 'processor time for a command that asks the host', part: command },
  launch: { title: 'opening the app', part: launch },
  stream: { title: 'the window under 5,000 messages a second', part: stream },
  views: { title: 'a thread of 10,000 turns with a 5 MB value, and 100,000 messages', part: views },
  graphs: { title: 'large and busy graphs', part: graphs },
  flood: { title: 'an agent that prints all it can', part: flood },
  fleet: { title: 'fifty agents from one click', part: fleet },
  cluster: { title: 'hosts and relays joined by NATS', part: cluster },
  soak: { title: 'memory through ten minutes of 5,000 messages a second', part: soak },
};
