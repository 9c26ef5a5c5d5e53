import { didYouMean } from '../../base/suggest.ts';
import { builtInGates, Medium, type Wards } from '../../model/engine/cantrip.ts';
import { configError } from '../errors.ts';
import { echo } from '../gates/basic.ts';
import { delegationGates, type Gate, nameOf } from '../gates/gate.ts';
import { refuseStrayKeys } from '../options.ts';
import type { BrowserOptions } from './browser.ts';
import { composeWards } from './wards.ts';

/** A gate, or the name of a built-in one that needs no set-up. */
export type GateChoice = Gate | 'done' | 'echo' | 'call_entity' | 'call_entity_batch';

/** A gate in a checked circle. `done` and the delegation gates stay names, since each run makes its own. */
export type CircleGate = Exclude<GateChoice, 'echo'>;

export interface CircleConfig {
  /** `conversation` by default. */
  medium?: Medium;
  gates: readonly GateChoice[];
  wards: Wards | readonly Wards[];
  /** The names of gates that wait for the user's consent at each call. */
  approve?: readonly string[];
  /** Needed by the browser medium, for this entity or its children. */
  browser?: BrowserOptions;
}

export interface Circle {
  readonly medium: Medium;
  readonly gates: readonly CircleGate[];
  readonly wards: Wards;
  readonly approve: readonly string[];
  readonly browser: BrowserOptions | undefined;
}

export function checkCircle(config: CircleConfig | undefined): Circle {
  if (!Array.isArray(config?.gates)) {
    const hint = "Pass circle: { gates: ['done'], wards: { maxTurns: 10 } }.";
    throw configError('circle_required', 'A cantrip needs a circle with a list of gates.', hint);
  }
  const { medium = 'conversation', approve = [], browser } = config;
  if (!Medium.safeParse(medium).success) {
    const message = `A circle has exactly one medium, and ${JSON.stringify(medium)} is not one.`;
    throw configError('bad_medium', message, `Choose from ${Medium.options.join(', ')}.`);
  }
  refuseStrayKeys('The circle', config, ['medium', 'gates', 'wards', 'approve', 'browser']);
  if (medium === 'browser' && !browser?.allow?.length) {
    const hint = "List the hosts that it may reach: browser: { allow: ['example.com'] }.";
    throw configError('allow_list_required', 'The browser medium needs an allow-list.', hint);
  }
  if (browser) refuseStrayKeys('The browser', browser, ['allow', 'resolve', 'executablePath', 'timeoutMs']);
  const gates = checkGates(config.gates);
  const wards = composeWards(...[config.wards ?? []].flat());
  if (!gates.includes('done')) {
    const code = wards.requireDone ? 'require_done_without_done' : 'done_required';
    throw configError(code, 'A circle must have the done gate.', "Add 'done' to its gates.");
  }
  if (!(wards.maxTurns ?? wards.timeoutMs ?? wards.maxTokens)) {
    const hint = 'Add maxTurns, timeoutMs or maxTokens to its wards.';
    throw configError('ward_required', 'A circle needs a ward that ends every run.', hint);
  }
  return { medium, gates, wards, approve: [approve].flat(), browser };
}

export function checkGates(choices: readonly GateChoice[]): CircleGate[] {
  const gates = choices.map(checkGate);
  const twice = gates.map(nameOf).find((name, index, names) => names.indexOf(name) !== index);
  if (twice) throw configError('duplicate_gate', `Two gates are named "${twice}".`, 'Rename one of them.');
  return gates;
}

function checkGate(choice: GateChoice): CircleGate {
  if (choice === 'echo') return echo;
  if (typeof choice !== 'string') {
    if (choice?.parameters) return choice;
    const hint = 'Make it with gate({ … }), or pick a file gate, as in workspace({ root }).read_text.';
    throw configError('bad_gate', 'Something among the gates is no gate.', hint);
  }
  const named = ['done', 'echo', ...delegationGates];
  if (named.includes(choice)) return choice;
  if (!Object.hasOwn(builtInGates, choice)) {
    const hint = didYouMean(choice, named) ?? 'Define it with gate({ … }), and pass that.';
    throw configError('unknown_gate', `No gate is named "${choice}".`, hint);
  }
  const made = String(choice) === 'fetch' ? 'fetchGate({ allow })' : `workspace({ root }).${choice}`;
  throw configError('gate_needs_setup', `The gate "${choice}" has dependencies.`, `Pass ${made} instead.`);
}
