// The program of an agent's process: main FOLDER [-- ARGS]
import { enableCompileCache } from 'node:module';

// It must be on before the rest is loaded, hence the late import.
enableCompileCache();
const { becomeAgent } = await import('./process.ts');

const [folder = '.', ...rest] = process.argv.slice(2);
// Not awaited: Node treats a module that is still waiting when the process ends as a failure.
void becomeAgent(folder, rest[0] === '--' ? rest.slice(1) : rest);
