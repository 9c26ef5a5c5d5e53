// Imported here, not from a style sheet, so that the build lists their licences.
import '@fontsource-variable/inter/wght.css';
import '@fontsource-variable/jetbrains-mono/wght.css';
import './app/no-eval.ts';
import './ui/styles/index.css';
import { createRoot } from 'react-dom/client';
import { connect } from './app/api.ts';
import { App } from './app/app.tsx';
import { installCommands } from './app/commands.ts';
import { contributed, features } from './app/features.ts';
import { frameCommands } from './app/frame-commands.ts';

connect();
installCommands([...frameCommands, ...contributed('commands')]);
for (const feature of features) feature.start?.();
createRoot(document.getElementById('root') as HTMLElement).render(<App />);
