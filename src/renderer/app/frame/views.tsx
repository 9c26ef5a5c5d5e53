import { useState } from 'react';
import { Boundary } from '../../ui/feedback/boundary.tsx';
import type { View } from '../feature.ts';
import { contributionsTo } from '../features.ts';
import { useNavigation, ViewActive } from '../navigation.ts';

export const featureViews = contributionsTo('views');

export function Views() {
  const current = useNavigation(({ view }) => view);
  return (
    <main className="views">
      {featureViews.map((view) => (
        <MountedView key={view.id} view={view} active={view.id === current} />
      ))}
    </main>
  );
}

function MountedView({ view: { title, component: Component }, active }: { view: View; active: boolean }) {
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
