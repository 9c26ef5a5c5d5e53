import { systemCode } from '../errors.ts';

/** Whether any process has this id, another user's too. The system may have given it to a new one. */
export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return systemCode(error) === 'EPERM';
  }
}
