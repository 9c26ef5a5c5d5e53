import { CantripSpec } from '../model/cantrip.ts';
import { describeIssues } from '../model/validate.ts';
import type { CantripConfig } from './blueprint.ts';
import type { GateChoice } from './circle.ts';
import { configError } from './errors.ts';
import { fetchGate } from './gates/fetch.ts';
import { workspace } from './gates/workspace.ts';
import { configuredLlm } from './providers/configured.ts';
import { standInLlm } from './providers/stand-in.ts';

/** The configuration of a cantrip that is plain data. Until a model is set, a scripted one answers. */
export function configOf(given: CantripSpec): CantripConfig {
  const parsed = CantripSpec.safeParse(given);
  if (!parsed.success) {
    const message = `The cantrip is not valid: ${describeIssues(parsed.error.issues)}`;
    throw configError('bad_option', message, 'Correct that field.');
  }
  const {
    name,
    model,
    identity,
    medium,
    wards,
    root,
    writeScope,
    forbidden,
    allow = [],
    approve,
  } = parsed.data;
  const gates = [...new Set(['done' as const, ...parsed.data.gates])].map((gate): GateChoice => {
    if (gate === 'done' || gate === 'echo' || gate === 'call_entity' || gate === 'call_entity_batch')
      return gate;
    if (gate === 'fetch') return fetchGate({ allow });
    if (root === undefined)
      throw configError(
        'root_required',
        `The gate ${gate} needs a folder.`,
        'Choose the root that it may see.',
      );
    if (gate === 'apply_patch' && !writeScope?.length) {
      const hint = 'List the paths that it may change; "." is all of them.';
      throw configError('write_scope_required', 'The gate apply_patch needs a write scope.', hint);
    }
    return workspace({ root, writeScope, forbidden })[gate];
  });
  const browser = medium === 'browser' ? { allow } : undefined;
  return {
    name,
    identity,
    llm: configuredLlm({ ...model, fallback: standInLlm() }),
    circle: { medium, gates, wards, approve, browser },
  };
}
