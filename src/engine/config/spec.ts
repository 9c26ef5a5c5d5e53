import { type BuiltInGate, CantripSpec } from '../../model/engine/cantrip.ts';
import { configError } from '../errors.ts';
import { fetchGate } from '../gates/fetch.ts';
import { workspace } from '../gates/workspace.ts';
import { checkOptions } from '../options.ts';
import { configuredLlm } from '../providers/configured.ts';
import { standInLlm } from '../providers/stand-in.ts';
import type { CantripConfig } from './blueprint.ts';
import type { GateChoice } from './circle.ts';

/** The configuration of a cantrip that is plain data. Until a model is set, a scripted one answers. */
export function configOf(spec: CantripSpec): CantripConfig {
  const {
    name,
    model,
    identity,
    medium,
    wards,
    allow = [],
    approve,
  } = checkOptions('The cantrip', CantripSpec, spec);
  const gates = [...new Set(['done' as const, ...spec.gates])].map((gate) => gateOf(gate, spec));
  const browser = medium === 'browser' ? { allow } : undefined;
  return {
    name,
    identity,
    llm: configuredLlm({ ...model, fallback: standInLlm() }),
    circle: { medium, gates, wards, approve, browser },
  };
}

function gateOf(name: BuiltInGate, { root, writeScope, forbidden, allow = [] }: CantripSpec): GateChoice {
  if (name === 'done' || name === 'echo' || name === 'call_entity' || name === 'call_entity_batch')
    return name;
  if (name === 'fetch') return fetchGate({ allow });
  if (root === undefined)
    throw configError(
      'root_required',
      `The gate ${name} needs a folder.`,
      'Choose the root that it may see.',
    );
  if (name === 'apply_patch' && !writeScope?.length) {
    const hint = 'List the paths that it may change; "." is all of them.';
    throw configError('write_scope_required', 'The gate apply_patch needs a write scope.', hint);
  }
  return workspace({ root, writeScope, forbidden })[name];
}
