/** How a relay wants to be spoken to. */
export interface Dialect {
  greeting: string;
  frame(content: string): string;
  /** What was sent, from a line that was delivered. */
  unframe(line: string): unknown;
}

export const summonerDialect: Dialect = {
  greeting: '',
  frame: (content) => `${content}\n`,
  unframe: (line) => JSON.parse(line).content,
};

/** One subject that all subscribe to, with no echo, which is the same fan-out. */
export const natsDialect: Dialect = {
  greeting: 'CONNECT {"verbose":false,"echo":false}\r\nSUB all 1\r\n',
  frame: (content) => `PUB all ${content.length}\r\n${content}\r\n`,
  unframe: (line) => line.trimEnd(),
};
