import { create } from 'zustand';
import type { Services } from '../../app/services.ts';

export type DemoAgents = Parameters<Services['showDemo']>[0];

/** The demo's steps are on show while `agents` is set. `done` has the labels of those that the user has taken. */
export const useTour = create<{ agents?: DemoAgents; done: string[] }>(() => ({ done: [] }));
