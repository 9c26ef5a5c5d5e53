// `conclave/engine`. Whatever is exported here must keep working in every later release.

import '../base/node/require-node.ts';

// An agent's folder needs no install, so the schemas of its gates come from here too.
export { z } from 'zod';
export { ConclaveError, type ErrorInfo } from '../base/errors.ts';
export type { Json } from '../base/json.ts';
export type { CantripSpec, Identity, Medium, Wards } from '../model/engine/cantrip.ts';
export type { ApprovalRequest, RunEvent } from '../model/engine/runs.ts';
export type { Message, Query } from '../model/loom/context.ts';
export type { Call, GateRecord, Reply, Usage } from '../model/loom/entries.ts';
export type { Turn } from '../model/loom/turns.ts';
export { serveAcp } from './adapters/acp.ts';
export { answerWith } from './adapters/answer-with.ts';
export { serveHttp } from './adapters/http.ts';
export { type Cantrip, cantrip } from './cantrip.ts';
export type { CantripConfig } from './config/blueprint.ts';
export { configOf } from './config/spec.ts';
export { composeWards } from './config/wards.ts';
export { GateError } from './errors.ts';
export { agentGate } from './gates/agent.ts';
export { fetchGate } from './gates/fetch.ts';
export { type Gate, type GateContext, gate } from './gates/gate.ts';
export { mcpGates } from './gates/mcp.ts';
export { pythonGate } from './gates/python.ts';
export { workspace } from './gates/workspace.ts';
export { type Loom, openLoom } from './loom/loom.ts';
export { aiSdkLlm } from './providers/ai-sdk.ts';
export { configuredLlm } from './providers/configured.ts';
export type { Llm, QueryOptions } from './providers/llm.ts';
export { providerLlm } from './providers/provider.ts';
export { type Script, type ScriptedReply, scriptedLlm } from './providers/scripted.ts';
export type { Outcome } from './run/batches.ts';
export type { Entity, Result, Run, SendOptions } from './run/types.ts';
