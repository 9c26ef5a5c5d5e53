// The program of an agent's process: main FOLDER [-- ARGS]
// A merged agent starts it again for each TypeScript strand: main --strand …
import { enableCompileCache } from 'node:module';

// It must be on before the rest is loaded, hence the late import.
enableCompileCache();

const [folder = '.', ...rest] = process.argv.slice(2);
// Neither is awaited: Node treats a module that is still waiting when the process ends as a failure.
if (folder === '--strand') void (await import('./typescript/process.ts')).becomeStrand(rest);
else {
  const args = rest[0] === '--' ? rest.slice(1) : rest;
  await (await import('./python/early-start.ts')).startPythonEarly(folder, args);
  void (await import('./process.ts')).becomeAgent(folder, args);
}
