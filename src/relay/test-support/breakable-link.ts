import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { onTestFinished } from 'vitest';
import { parseAddress } from '../address.ts';

/** A TCP proxy to `target`. Unpiping one of its `links` silences that direction, and destroying one cuts it. */
export async function breakableLink(target: string) {
  const links = [];
  const proxy = createServer((near) => {
    const far = connect(parseAddress(target));
    const forward = (from, to) =>
      from
        .on('error', () => {})
        .on('close', () => to.destroy())
        .pipe(to);
    forward(near, far);
    forward(far, near);
    links.push({ near, far });
  }).listen(0, '127.0.0.1');
  await once(proxy, 'listening');
  onTestFinished(() => void proxy.close());
  return { address: `127.0.0.1:${proxy.address().port}`, links };
}
