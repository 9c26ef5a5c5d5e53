import { execFile } from 'node:child_process';
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { promisify } from 'node:util';

const run = promisify(execFile);

/** Whether one of `pids` holds the TCP connection whose own end is `port`. False when that cannot be told. */
export async function holdsPort(pids: number[], port: number): Promise<boolean> {
  try {
    if (process.platform === 'linux') return askProc(pids, port);
    if (process.platform === 'win32') {
      const { stdout } = await run('netstat', ['-ano', '-p', 'TCP'], { windowsHide: true });
      const rows = stdout.split('\n').map((line) => line.trim().split(/\s+/));
      return rows.some(([, local, , , pid]) => local?.endsWith(`:${port}`) && pids.includes(Number(pid)));
    }
    const { stdout } = await run('/usr/sbin/lsof', ['-nP', '-a', '-p', pids.join(','), `-iTCP:${port}`]);
    return stdout.includes(`:${port}->`);
  } catch {
    return false;
  }
}

function askProc(pids: number[], port: number): boolean {
  const end = `:${port.toString(16).toUpperCase().padStart(4, '0')}`;
  const sockets = ['tcp', 'tcp6']
    .flatMap((table) => attempt(() => readFileSync(`/proc/net/${table}`, 'utf8').split('\n')) ?? [])
    .map((line) => line.trim().split(/\s+/))
    .filter((fields) => fields[1]?.endsWith(end))
    .map((fields) => `socket:[${fields[9]}]`);
  return pids.some((pid) =>
    attempt(() => readdirSync(`/proc/${pid}/fd`))?.some((fd) =>
      sockets.includes(attempt(() => readlinkSync(`/proc/${pid}/fd/${fd}`)) ?? ''),
    ),
  );
}

/** Processes and their files come and go while they are being listed. */
function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
