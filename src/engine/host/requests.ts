import { ConclaveError } from '../../base/errors.ts';
import type { Channel } from '../../link/channel.ts';
import { hostLink } from '../../link/host-link.ts';
import type { CantripSpec } from '../../model/engine/cantrip.ts';
import {
  type CastRequest,
  cancelRequest,
  cantripReport,
  type ForkRequest,
  forkEventReport,
  forkRequest,
  forkResultReport,
  type ResumeRequest,
  resumeRequest,
} from '../../model/engine/runs.ts';
import type { IdentityEntry } from '../../model/loom/entries.ts';
import { type Blueprint, blueprintOf, type EngineHost } from '../config/blueprint.ts';
import { configOf } from '../config/spec.ts';
import { LiveEntity } from '../entity/entity.ts';
import { fork, identityOf, pathOfEntity, resume, sharedPath } from '../entity/restore.ts';
import { configError } from '../errors.ts';
import { hostedLlm } from '../providers/configured.ts';
import type { LlmSource } from '../providers/llm.ts';
import type { ActiveRun } from '../run/active-run.ts';
import { cancelEntity } from './host.ts';

/** This process's cantrips, by name. Gates are closures, so a thread can only be forked in a process that has made its cantrip. */
const named = new Map<string, Blueprint>();

/** Lets the app that started this process cancel, fork and resume the cantrip's threads. */
export function register(blueprint: Blueprint): void {
  const link = hostLink();
  if (!link || !blueprint.host) return;
  serveRequests(link, blueprint.host);
  if (blueprint.name === undefined) return;
  named.set(blueprint.name, blueprint);
  link.notify(cantripReport, blueprint.name);
}

export function serveRequests(link: Channel, host: EngineHost): void {
  link.handle(cancelRequest, cancelEntity);
  link.handle(forkRequest, (request) => forkThread(request, host, link));
  link.handle(resumeRequest, (request) => resumeThread(request, host));
}

function blueprintOfSpec(spec: CantripSpec, host: EngineHost): Blueprint {
  return blueprintOf(
    { ...configOf(spec), llm: hostedLlm(host, spec.model ?? {}, host.fallback) },
    host,
    spec,
  );
}

/** Casts a cantrip that is plain data, and resolves with the entity's id once its run has begun. */
export async function castSpec({ spec, intent, images }: CastRequest, host: EngineHost): Promise<string> {
  return begun(await runOnce(new LiveEntity(blueprintOfSpec(spec, host)), intent, images));
}

async function forkThread(request: ForkRequest, host: EngineHost, link: Channel): Promise<string> {
  const run = await startFork(request, host, request.model && hostedLlm(host, request.model));
  const entityId = await begun(run);
  if (request.reports) void reportRun(run, link);
  return entityId;
}

async function reportRun(run: ActiveRun, link: Channel): Promise<void> {
  for await (const event of run) link.notify(forkEventReport, event);
  link.notify(forkResultReport, { ...(await run.result), events: [] });
}

async function resumeThread({ entityId, intent }: ResumeRequest, host: EngineHost): Promise<string> {
  const blueprint = blueprintFor(identityOf(await pathOfEntity(host.store, entityId)), host);
  return begun(await runOnce(await resume(blueprint, entityId), intent));
}

async function startFork(request: ForkRequest, host: EngineHost, llm?: LlmSource): Promise<ActiveRun> {
  const { from, intent, system, effort, extra, results } = request;
  const path = await sharedPath(host.store, from, intent !== undefined);
  const blueprint = blueprintFor(identityOf(path), host);
  // A thread that came from a spec goes on with the model that its fork chose.
  const spec = blueprint.spec && { ...blueprint.spec, model: request.model ?? blueprint.spec.model };
  return runOnce(await fork({ ...blueprint, spec }, path, { llm, system, effort, extra, results }), intent);
}

function blueprintFor({ spec, cantrip = '' }: IdentityEntry, host: EngineHost): Blueprint {
  if (spec) return host.blueprintOf?.(spec) ?? blueprintOfSpec(spec, host);
  const blueprint = named.get(cantrip);
  if (blueprint) return blueprint;
  const hint = 'Make it when the agent loads, under that name.';
  throw configError('cantrip_missing', `The agent no longer has a cantrip named "${cantrip}".`, hint);
}

async function runOnce(
  entity: LiveEntity,
  intent: string | undefined,
  images?: string[],
): Promise<ActiveRun> {
  try {
    const run = intent === undefined ? entity.proceed() : entity.send(intent, { images });
    void run.result.then(() => entity.close());
    return run;
  } catch (error) {
    await entity.close();
    throw error;
  }
}

async function begun(run: ActiveRun): Promise<string> {
  if (await run.begun) return run.entityId;
  const result = await run.result;
  if (result.status === 'failed') throw ConclaveError.from(result.error);
  return run.entityId;
}
