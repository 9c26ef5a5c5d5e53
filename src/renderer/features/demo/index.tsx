import { lazy } from 'react';
import type { Feature } from '../../app/feature.ts';
import { showView } from '../../app/navigation.ts';
import { services } from '../../app/services.ts';
import { type DemoAgents, useTour } from './store.ts';

const Tour = lazy(() => import('./tour.tsx'));

function TourBar() {
  const agents = useTour((tour) => tour.agents);
  return agents && <Tour agents={agents} />;
}

function showDemo(agents: DemoAgents): void {
  useTour.setState({ agents, done: [] });
  showView('network');
  services.openChat(agents.desk);
}

export const feature: Feature = {
  bars: [{ order: 90, component: TourBar }],
  services: { showDemo },
};
