// The frame's styles load before the features', which may override them.
import './frame/frame.css';
import { createRoot } from 'react-dom/client';
import { guardGestures } from '../ui/gestures.ts';
import { connect } from './api.ts';
import { installCommands } from './commands.ts';
import { contributionsTo, features } from './features.ts';
import { App } from './frame/app.tsx';
import { frameCommands } from './frame/frame-commands.ts';
import { services } from './services.ts';

guardGestures();
connect();
installCommands([...frameCommands, ...contributionsTo('commands')]);
Object.assign(services, ...features.map((feature) => feature.services));
for (const feature of features) feature.start?.();
createRoot(document.getElementById('root') as HTMLElement).render(<App />);
