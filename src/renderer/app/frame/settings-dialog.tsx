import { Monitor, Moon, SlidersHorizontal, Sun } from 'lucide-react';
import { Segmented } from '../../ui/controls/segmented.tsx';
import { Dialog } from '../../ui/dialog.tsx';
import { Boundary } from '../../ui/feedback/boundary.tsx';
import { Facts } from '../../ui/section.tsx';
import { setTheme, useTheme } from '../../ui/theme.ts';
import { api } from '../api.ts';
import type { Pane } from '../feature.ts';
import { contributionsTo } from '../features.ts';
import type { SettingsPageId } from '../ids.ts';
import { openFrameDialog, showSettings, useFrameDialog } from '../layout.ts';
import { useQuery } from '../use-query.ts';

const general: Pane<SettingsPageId> = {
  id: 'general',
  title: 'General',
  icon: SlidersHorizontal,
  order: 0,
  component: General,
};
const pages = [general, ...contributionsTo('settings')];

export function SettingsDialog() {
  const wanted = useFrameDialog(({ settingsPage }) => settingsPage);
  const page = pages.find(({ id }) => id === wanted) ?? general;
  return (
    <Dialog title="Settings" size="large" flush onClose={() => openFrameDialog(undefined)}>
      <div className="settings">
        <nav aria-label="Settings pages">
          {pages.map(({ id, title, icon: Icon }) => (
            <button
              key={id}
              type="button"
              className="list-row"
              aria-current={id === page.id}
              onClick={() => showSettings(id)}
            >
              <Icon />
              {title}
            </button>
          ))}
        </nav>
        <div className="scroll stack padded">
          <Boundary key={page.id}>
            <page.component />
          </Boundary>
        </div>
      </div>
    </Dialog>
  );
}

function General() {
  const theme = useTheme((state) => state.theme);
  const { data: info } = useQuery(() => api.app.info(), []);
  const themes = (
    <Segmented
      label="Theme"
      value={theme}
      onChange={setTheme}
      options={[
        { value: 'system', label: 'System', icon: Monitor },
        { value: 'light', label: 'Light', icon: Sun },
        { value: 'dark', label: 'Dark', icon: Moon },
      ]}
    />
  );
  return <Facts facts={{ Theme: themes, Workspace: info?.workspace, Version: info?.version }} />;
}
