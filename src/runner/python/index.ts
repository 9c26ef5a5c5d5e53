import { read, realpathSync } from 'node:fs';
import { dirname } from 'node:path';
import { isatty } from 'node:tty';
import { promisify } from 'node:util';
import { z } from 'zod';
import { ConclaveError, type ErrorInfo } from '../../base/errors.ts';
import { runStrands } from '../../client/runtime/runtime.ts';
import type { LoadedStrand, StrandSource } from '../../client/strand.ts';
import { hostLink } from '../../link/host-link.ts';
import { agentEnv, installVariable, pythonRequest } from '../../model/agents/reports.ts';
import { GeneShape, geneIds, StrandShape } from '../../model/agents/shape.ts';
import { addPackage, checkOffer } from '../../workspace/projects/packages.ts';
import { RealmChannel } from '../bridge/channel.ts';
import { type PythonChild, startChild } from './child.ts';
import { takeEarlyChild } from './early-start.ts';
import { PythonRealm } from './realm.ts';
import { workingFolder } from './working-folder.ts';

/** What `run()` says of its client. */
const Hello = StrandShape.omit({ language: true }).extend({
  genes: z.array(z.looseObject({ kind: z.custom<GeneShape['kind']>(), name: z.string() })),
  options: z.object({
    host: z.string().nullish(),
    port: z.coerce.number().nullish(),
    config: z.union([z.string(), z.record(z.string(), z.unknown())]),
  }),
});

/** Runs an `agent.py` in a Python child as far as its call of `run()`. Undefined when it ends before that. */
export async function loadPythonStrand(
  source: StrandSource,
  folder = dirname(source.file),
): Promise<LoadedStrand | undefined> {
  let accepted: string | undefined;
  for (;;) {
    const python = await pythonFor(folder, accepted ? [accepted] : []);
    // Only now, so that a name that cannot be installed leaves the file as it was.
    if (accepted) addPackage({ path: folder, root: folder }, accepted);
    const child = await (takeEarlyChild(source.file) ??
      startChild(python, source, workingFolder(source, folder)));
    const loaded = await Promise.race([firstClient(child, folder), child.ended]);
    if (!loaded || 'strand' in loaded) return loaded;
    accepted = await packageToInstall(loaded, folder);
  }
}

/** The package that the user wants installed to get past `error`. Throws the error when there is none. */
async function packageToInstall(reported: ErrorInfo, folder: string): Promise<string> {
  const error = checkOffer(reported, folder);
  const name = error.context?.package;
  if (error.code !== 'missing_package' || !name) throw ConclaveError.from(error);
  if (await offerToInstall(name)) return name;
  // The app makes its own offer, as a button.
  if (isUnwatched()) throw ConclaveError.from(error);
  const hint = `To install it, add ${name} to requirements.txt, or use \`conclave run --install\`.`;
  throw ConclaveError.from({ ...error, hint });
}

/** A script may run more clients, in threads or in turn. Each is a peer of its own, which the app does not follow. */
function firstClient(child: PythonChild, folder: string): Promise<LoadedStrand> {
  let isFirst = true;
  return new Promise((resolve) => {
    // A later client's failure is left unhandled on purpose: that fails the agent, with the cause.
    child.onRun(async (socket) => {
      const greeting = greet(child, new RealmChannel(socket));
      if (isFirst) {
        isFirst = false;
        return resolve(greeting);
      }
      const { strand, options } = await greeting;
      await runStrands({ ...options, name: strand.name, strands: [strand], folder }, { env: process.env });
    });
  });
}

async function greet(child: PythonChild, channel: RealmChannel): Promise<LoadedStrand> {
  const { genes, options, ...settings } = Hello.parse(await channel.hello);
  const named = { host: options.host ?? '127.0.0.1', port: options.port ?? 8888 };
  const home = {
    host: process.env[agentEnv.host] || named.host,
    port: Number(process.env[agentEnv.port] || named.port),
  };
  const realm = new PythonRealm(child, channel, home);
  const idOf = geneIds();
  const shapes = genes.map((gene) => GeneShape.parse({ ...gene, id: idOf(gene.kind, gene.name) }));
  const finished = child.ended.then((error) => {
    if (error) throw ConclaveError.from(error);
  });
  // A failure can come before anyone waits for it.
  finished.catch(() => {});
  return {
    strand: {
      ...settings,
      language: 'python',
      genes: shapes.map((shape, code) => ({ shape, realm, code })),
      realms: [realm],
    },
    options: { ...named, config: options.config },
    finished,
  };
}

/**
 * The Python that runs the script in `folder`. The launch has prepared one for each folder that it knew of. One that
 * a merger loads later is asked of the deployment, whose installers get none of this process's secrets.
 */
async function pythonFor(folder: string, extra: string[]): Promise<string> {
  const prepared: Record<string, string> = JSON.parse(process.env[agentEnv.interpreters] ?? '{}');
  const known = extra.length === 0 && prepared[realpathSync(folder)];
  return known || (hostLink()?.call(pythonRequest, { folder, extra }) ?? prepareHere(folder, extra));
}

async function prepareHere(folder: string, extra: string[]): Promise<string> {
  const { prepareEnvironment } = await import('../../launch/install/python.ts');
  const { localInstallOptions } = await import('../local-install.ts');
  return prepareEnvironment(folder, { ...localInstallOptions(), extra });
}

/** Whether the agent's terminal is one that the user may not be looking at, as in the app or a trial. */
function isUnwatched(): boolean {
  return hostLink() !== undefined && !process.env[agentEnv.foreground];
}

/** Asks in the terminal whether to install a package that the agent imports and does not declare. */
async function offerToInstall(name: string): Promise<boolean> {
  if (process.env[installVariable] === 'yes') return true;
  if (!isatty(0) || isUnwatched()) return false;
  process.stderr.write(`Install ${name}, and add it to requirements.txt? [y/N] `);
  // `process.stdin` would go on reading, and take the lines that are typed for the agent.
  const { buffer, bytesRead } = await promisify(read)(0, Buffer.alloc(256), 0, 256, null);
  return /^y(?:es)?$/i.test(buffer.toString('utf8', 0, bytesRead).trim());
}
