// `conclave.json` holds what a team shares through git. Anyone may have written it, so it holds no secret and
// grants none, and a stored key does not follow a provider that it moves.

import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { validate } from '../base/validate.ts';
import { AgentGroup } from '../model/agents/agent.ts';
import { BudgetSettings } from '../model/budget/caps.ts';
import { baseUrlOf, ProviderName, ProviderSettings } from '../model/llm/providers.ts';
import type { SettingsSection } from './settings.ts';
import { FileValue, SharedFile } from './shared-file.ts';
import { addIgnoreFile, type Workspace } from './workspace.ts';

/** Refuses a field that it does not know, since a misspelt address or cap would otherwise be ignored. */
function strict<Shape extends z.ZodRawShape>(shape: Shape) {
  return z.strictObject(shape, {
    error(issue) {
      if (issue.code !== 'unrecognized_keys') return undefined;
      const [field] = issue.keys;
      return /key|secret|grant|token/i.test(field ?? '')
        ? `"${field}" is refused: this file is for git, so each user stores keys and grants secrets on their own machine`
        : `"${field}" is not a field here, which has ${Object.keys(shape).join(', ')}`;
    },
  });
}

const Team = strict({
  groups: z.array(strict(AgentGroup.shape)).default([]),
  providers: z.record(ProviderName, strict(ProviderSettings.shape)).default({}),
  defaultProvider: z.string().optional(),
  budgets: strict(BudgetSettings.shape).prefault({}),
})
  .refine(({ providers, defaultProvider: name }) => name === undefined || Object.hasOwn(providers, name), {
    path: ['defaultProvider'],
    error: 'There is no provider of that name',
  })
  .refine(({ groups }) => new Set(groups.map(({ name }) => name)).size === groups.length, {
    path: ['groups'],
    error: 'Two groups have the same name',
  });
export type Team = z.infer<typeof Team>;

const emptyTeam = Team.parse({});

function withoutDefaults<T extends object>(value: T, defaults: T): Partial<T> {
  const isSet = ([field, set]: [string, unknown]) => !isDeepStrictEqual(set, defaults[field as keyof T]);
  return Object.fromEntries(Object.entries(value).filter(isSet)) as Partial<T>;
}

export interface TeamFile extends SettingsSection<Team> {
  /** Tells listeners of what other processes have changed. Throws if the file has become faulty. */
  refresh(): void;
}

export function openTeamFile(workspace: Workspace): TeamFile {
  const format = { version: 1, schema: Team as z.ZodType<Partial<Team>>, forSharing: true };
  const file = new SharedFile(workspace, join(workspace.root, 'conclave.json'), format);
  const value = new FileValue<Partial<Team> | undefined, Team>(
    () => file.read(),
    (stored, before) => {
      const team = { ...emptyTeam, ...stored };
      return before && isDeepStrictEqual(team, before) ? before : team;
    },
  );

  function update(change: (current: Team) => Team): void {
    file.update((stored) => {
      const team = validate(Team, change({ ...emptyTeam, ...stored }), file.path);
      if (!stored) addIgnoreFile(workspace.root);
      const set = withoutDefaults(team, emptyTeam);
      return set.budgets
        ? { ...set, budgets: withoutDefaults(set.budgets, emptyTeam.budgets) as Team['budgets'] }
        : set;
    });
    value.refresh();
  }

  return {
    get: () => value.get(),
    update,
    set: (next) => update(() => next),
    onChange: value.changes.add,
    refresh: () => value.refresh(),
  };
}

/** The sections in which the first release kept the team, in `settings.json`. */
const TeamInSettings = z.looseObject({
  groups: z.object({ saved: z.array(AgentGroup).default([]) }).optional(),
  models: z
    .looseObject({
      providers: z.record(ProviderName, ProviderSettings).optional(),
      default: z.string().optional(),
    })
    .optional(),
  budgets: BudgetSettings.optional(),
});

/**
 * Moves the team out of `settings.json`, if it is still there. Where a cloned `conclave.json` has an entry of the
 * same name, the user's own wins, since git still has the other. An interrupted move is made again.
 */
export function moveTeamFromSettings(settings: SharedFile<Record<string, unknown>>, team: TeamFile): void {
  const parse = (stored: unknown) => validate(TeamInSettings, stored ?? {}, settings.path);
  const { groups, models, budgets } = parse(settings.read());
  if (!groups && !budgets && !models?.providers) return;

  settings.update((stored) => {
    const {
      groups,
      budgets,
      models: { providers = {}, default: chosen, ...models } = {},
      ...rest
    } = parse(stored);
    team.update((now) => ({
      groups: [
        ...new Map([...now.groups, ...(groups?.saved ?? [])].map((each) => [each.name, each])).values(),
      ],
      providers: { ...now.providers, ...providers },
      defaultProvider: chosen ?? now.defaultProvider,
      budgets: { ...now.budgets, ...budgets, agents: { ...now.budgets.agents, ...budgets?.agents } },
    }));
    const addresses = Object.entries(providers).map(([name, provider]) => [name, baseUrlOf(provider)]);
    const keyAddresses = { ...(models.keyAddresses as object), ...Object.fromEntries(addresses) };
    return { ...rest, models: { ...models, keyAddresses } };
  });
}
