import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Socket } from 'node:net';
import { dirname } from 'node:path';
import { ConclaveError, type ErrorInfo, errorInfo } from '../../base/errors.ts';
import { modulePath } from '../../base/node/paths.ts';
import type { LoadedStrand, StrandSource } from '../../client/strand.ts';
import { Channel } from '../../link/channel.ts';
import { hostLink } from '../../link/host-link.ts';
import { askForStrand } from '../../link/terminal-approval.ts';
import { RealmChannel } from '../bridge/channel.ts';
import { explainChildExit, standardStreams } from '../bridge/child.ts';
import { realFile } from '../import-hook.ts';
import { shareLink } from './engine-link.ts';
import { type Hello, LINK_FD, REALM_FD, type StrandStart } from './messages.ts';
import { TypeScriptRealm } from './realm.ts';

/**
 * Runs an `agent.ts` in a process of its own as far as its call of `run()`. Undefined when it ends before that.
 * A process is what gives it its own working folder, environment, arguments and input, for as long as it runs.
 */
export async function loadTypeScriptStrand(
  name: string,
  source: StrandSource,
): Promise<LoadedStrand | undefined> {
  const { channel, ended } = startChild(name, source);
  const finished = ended.then((error) => {
    if (error) throw ConclaveError.from(error);
    return undefined;
  });
  const hello = await Promise.race([channel.hello as Promise<Hello>, finished]);
  if (!hello) return undefined;
  const realm = new TypeScriptRealm(channel, ended);
  const genes = hello.shape.genes.map((shape, code) => ({ shape, realm, code }));
  return { strand: { ...hello.shape, genes, realms: [realm] }, options: hello.options, finished };
}

function startChild(name: string, source: StrandSource) {
  const link = hostLink();
  const start: StrandStart = { name, file: realFile(source.file), hasHost: link !== undefined };
  const child = spawn(
    process.execPath,
    [modulePath('runner/main'), '--strand', JSON.stringify(start), ...source.args],
    {
      cwd: dirname(source.file),
      env: process.versions.electron ? { ...source.env, ELECTRON_RUN_AS_NODE: '1' } : source.env,
      stdio: [...standardStreams(source), 'overlapped', 'overlapped'],
    },
  );
  const kill = () => child.kill('SIGKILL');
  process.once('exit', kill);
  const channel = new RealmChannel((child.stdio[REALM_FD] as Socket).on('error', () => {}));

  async function ended(): Promise<ErrorInfo | undefined> {
    try {
      // By 'close' its sockets have been read to their end, so its last report is in.
      const [code, signal] = await once(child, 'close');
      const error = channel.failure ?? explainChildExit('Node', source.file, code, signal);
      return error && { ...error, where: error.where ?? { file: source.file } };
    } catch (error) {
      return {
        code: 'no_process',
        message: `The strand ${name} could not be started: ${errorInfo(error).message}.`,
      };
    } finally {
      process.off('exit', kill);
    }
  }
  const end = ended();
  const engine = new Channel(child.stdio[LINK_FD] as Socket);
  askForStrand(engine);
  if (link) shareLink(link, engine, { name, loaded: Promise.race([channel.hello, end]) });
  return { channel, ended: end };
}
