import { test } from './support/index.ts';
import { mainJourney } from './support/journey.ts';

test('the main journey, in the desktop app', ({ workspace, launch }) => mainJourney(workspace, launch));

test('the main journey, served to Chromium', ({ workspace, serve }) => mainJourney(workspace, serve));
