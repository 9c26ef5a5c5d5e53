import { useState } from 'react';
import { Boundary } from '../ui/boundary.tsx';
import type { Pane } from './feature.ts';
import { contributed } from './features.ts';
import { useNavigation, ViewActive } from './navigation.ts';

export const views = contributed('views');

export function Views() {
  const current = useNavigation(({ view }) => view);
  return (
    <main className="views">
      {views.map((view) => (
        <View key={view.id} view={view} active={view.id === current} />
      ))}
    </main>
  );
}

function View({ view: { title, component: Component }, active }: { view: Pane; active: boolean }) {
  const [opened, setOpened] = useState(active);
  if (active && !opened) setOpened(true);
  return (
    opened && (
      <section className="view" aria-label={title} aria-hidden={!active} inert={!active}>
        <ViewActive value={active}>
          <Boundary>
            <Component />
          </Boundary>
        </ViewActive>
      </section>
    )
  );
}
