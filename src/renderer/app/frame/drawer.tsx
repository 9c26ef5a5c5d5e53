import { ChevronDown } from 'lucide-react';
import { IconButton } from '../../ui/controls/button.tsx';
import { Segmented } from '../../ui/controls/segmented.tsx';
import { Boundary } from '../../ui/feedback/boundary.tsx';
import { contributionsTo } from '../features.ts';
import { openDrawer, setRegion, useLayout } from '../layout.ts';

const panes = contributionsTo('drawer');

export function Drawer() {
  const wanted = useLayout(({ drawerPane }) => drawerPane);
  const pane = panes.find(({ id }) => id === wanted) ?? panes[0];
  if (!pane) return null;
  return (
    <section className="drawer" aria-label="Drawer">
      <div className="toolbar">
        <Segmented
          label="Drawer"
          value={pane.id}
          options={panes.map(({ id, title, icon }) => ({ value: id, label: title, icon }))}
          onChange={openDrawer}
        />
        <span className="grow" />
        <IconButton
          icon={ChevronDown}
          label="Hide the drawer"
          shortcut="Mod+J"
          onClick={() => setRegion('drawer', false)}
        />
      </div>
      <div className="fill">
        <Boundary key={pane.id}>
          <pane.component />
        </Boundary>
      </div>
    </section>
  );
}
