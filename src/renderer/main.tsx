// Imported here, not from a style sheet, so that the build lists their licences.
import '@fontsource-variable/inter/wght.css';
import '@fontsource-variable/jetbrains-mono/wght.css';
import './ui/styles/index.css';
import { config } from 'zod';

// zod probes for `eval` when its first schema is made, and the content policy reports even a probe.
// The bundler may run a static import before this line, so the app comes by a dynamic one.
config({ jitless: true });
void import('./app/start.tsx');
