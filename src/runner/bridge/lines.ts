import type { Socket } from 'node:net';

/** Calls `take` with each line. Readline would also break lines at U+2028. */
export function onLines(socket: Socket, take: (line: string) => void): void {
  let partial = '';
  socket.setEncoding('utf8').on('data', (chunk: string) => {
    const lines = chunk.split('\n');
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? '';
    for (const line of lines) take(line);
  });
  socket.resume();
}
