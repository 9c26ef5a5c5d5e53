import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';

/** The real `nats-server` from PATH, on loopback. It comes back on the same port, with the same storage. */
export async function startNats(storage: string, flags = ['-js']) {
  let port = '-1';
  let child;

  async function start(folder = storage) {
    child = spawn('nats-server', ['-a', '127.0.0.1', '-p', port, '-sd', folder, ...flags], {
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    await once(child, 'spawn');
    const log = [];
    for await (const line of createInterface({ input: child.stderr })) {
      log.push(line);
      port = /client connections on 127\.0\.0\.1:(\d+)/.exec(line)?.[1] ?? port;
      if (line.includes('Server is ready')) return void child.stderr.resume();
    }
    throw new Error(`nats-server did not start:\n${log.join('\n')}`);
  }

  async function kill() {
    if (child.kill('SIGKILL')) await once(child, 'exit');
  }

  await start();
  return { address: `127.0.0.1:${port}`, start, kill };
}
