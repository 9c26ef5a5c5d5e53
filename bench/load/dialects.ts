/** How the benchmark frames its messages for one kind of relay. */
export interface RelayDialect {
  greeting: string;
  frame(content: string): string;
  /** What was sent, from a line that was delivered. */
  unframe(line: string): unknown;
}

export const summonerDialect: RelayDialect = {
  greeting: '',
  frame: (content) => `${content}\n`,
  unframe: (line) => JSON.parse(line).content,
};

/** Every client subscribes to one subject with no echo, which gives the same fan-out as a relay. */
export const natsDialect: RelayDialect = {
  greeting: 'CONNECT {"verbose":false,"echo":false}\r\nSUB all 1\r\n',
  frame: (content) => `PUB all ${content.length}\r\n${content}\r\n`,
  unframe: (line) => line.trimEnd(),
};
