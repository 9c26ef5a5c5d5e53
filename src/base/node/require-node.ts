// The library's entry points import this first. On an older Node they would fail later, and obscurely.
import { ConclaveError } from '../errors.ts';

const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);

if (major < 22 || (major === 22 && minor < 18)) {
  throw new ConclaveError(
    'old_node',
    `Conclave's library needs Node 22.18 or later, and this is ${process.versions.node}.`,
    { hint: 'Install a newer Node. `npx conclave run FOLDER` finds one for an agent.' },
  );
}
