import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';

/** A pid may be given to another process; together with its start time it may not. */
export interface ProcessId {
  pid: number;
  started: string;
}

export interface ProcessRow extends ProcessId {
  parent: number;
  /** The pid that leads its session on Linux, or its group on macOS. */
  leader?: number;
}

const run = promisify(execFile);

let nextTable: Promise<ProcessRow[]> | undefined;

/**
 * Every live process, as of a moment after the call. Zombies are left out: they are past ending. Calls that
 * come together share one reading, so that stopping fifty agents does not read it fifty times.
 */
export function readProcessTable(): Promise<ProcessRow[]> {
  nextTable ??= sleep(process.platform === 'linux' ? 5 : 50).then(() => {
    nextTable = undefined;
    if (process.platform === 'linux') return readProc();
    return process.platform === 'win32' ? askWindows() : askPs();
  });
  return nextTable;
}

/** This variable marks an agent's process, and is inherited by all that it starts. */
export const markVariable = 'CONCLAVE_PROCESS';

const marks = new WeakMap<ProcessRow, string | undefined>();

/** The mark that a process was started with. It can be read only on Linux. */
export function markOf(row: ProcessRow): string | undefined {
  if (process.platform !== 'linux' || marks.has(row)) return marks.get(row);
  try {
    const variables = readFileSync(`/proc/${row.pid}/environ`, 'latin1').split('\0');
    marks.set(
      row,
      variables.find((text) => text.startsWith(`${markVariable}=`))?.slice(markVariable.length + 1),
    );
  } catch {
    // The process is another user's, or has ended.
    marks.set(row, undefined);
  }
  return marks.get(row);
}

function readProc(): ProcessRow[] {
  // Start times count from boot, so they repeat from one boot to the next.
  const boot = readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim();
  return readdirSync('/proc').flatMap((name) => {
    if (!/^\d+$/.test(name)) return [];
    try {
      const stat = readFileSync(`/proc/${name}/stat`, 'utf8');
      // The program's name comes first, in brackets, and may hold anything.
      const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
      const [state, parent, , session] = fields;
      if (state === 'Z') return [];
      return {
        pid: +name,
        parent: Number(parent),
        leader: Number(session),
        started: `${boot}/${fields[19]}`,
      };
    } catch {
      return [];
    }
  });
}

async function askPs(): Promise<ProcessRow[]> {
  const { stdout } = await run('/bin/ps', ['-A', '-o', 'pid=,ppid=,pgid=,state=,lstart='], {
    env: { LC_ALL: 'C', TZ: 'UTC' },
  });
  return words(stdout).flatMap(([pid, parent, group, state, ...started]) =>
    state?.startsWith('Z')
      ? []
      : { pid: Number(pid), parent: Number(parent), leader: Number(group), started: started.join(' ') },
  );
}

async function askWindows(): Promise<ProcessRow[]> {
  const script =
    "Get-CimInstance Win32_Process | ForEach-Object { '{0} {1} {2}' -f $_.ProcessId, $_.ParentProcessId, $_.CreationDate.Ticks }";
  const { stdout } = await run('powershell.exe', ['-NoProfile', '-Command', script], { windowsHide: true });
  const rows = words(stdout).map(([pid, parent, started = '0']) => ({
    pid: Number(pid),
    parent: Number(parent),
    started,
  }));
  // Windows keeps a dead parent's pid on its children, even after a younger process is given it.
  const births = new Map(rows.map((row) => [row.pid, BigInt(row.started)]));
  return rows.map((row) =>
    (births.get(row.parent) ?? 0n) > BigInt(row.started) ? { ...row, parent: 0 } : row,
  );
}

function words(text: string): string[][] {
  return text
    .trim()
    .split('\n')
    .map((line) => line.trim().split(/\s+/));
}
