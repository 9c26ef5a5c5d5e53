import { Limits } from '../base/limits.ts';
import { Budgets } from './budgets.ts';
import { openProviders, type Providers } from './providers.ts';
import { Grants } from './secrets/grants.ts';
import { openSecrets, type Secrets } from './secrets/secrets.ts';
import { openSettings, type Settings, type SettingsSection } from './settings.ts';
import type { Workspace } from './workspace.ts';

/** All that the user has set for a workspace. Opening it needs no running host, and writes only to migrate. */
export interface WorkspaceConfig {
  workspace: Workspace;
  settings: Settings;
  limits: SettingsSection<Limits>;
  secrets: Secrets;
  grants: Grants;
  providers: Providers;
  budgets: Budgets;
}

export function openConfig(workspace: Workspace, secrets = openSecrets(workspace)): WorkspaceConfig {
  const settings = openSettings(workspace);
  return {
    workspace,
    settings,
    limits: settings.section('limits', Limits),
    secrets,
    grants: new Grants(settings, secrets),
    providers: openProviders({ settings, secrets }),
    budgets: new Budgets(settings),
  };
}
