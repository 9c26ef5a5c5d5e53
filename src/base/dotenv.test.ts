import { expect, test } from 'vitest';
import { parseDotenv } from './dotenv.ts';

test('a .env reads as python-dotenv reads it', () => {
  const lines = [
    '# a comment',
    'export HOST = example ',
    'PASSWORD=a#b # the first # stays',
    `URL=\${HOST}/\${USER}/\${NONE:-x}`,
    String.raw`QUOTED="say \"hi\"\n" # why`,
    String.raw`PATH_HERE='C:\new'`,
    'KEY="two',
    'lines"',
    '',
    '\tEMPTY=',
    'UNSET',
  ];
  expect(parseDotenv(lines.join('\n'), '.env', { USER: 'me' })).toEqual({
    HOST: 'example',
    PASSWORD: 'a#b',
    URL: 'example/me/x',
    QUOTED: 'say "hi"\n',
    PATH_HERE: 'C:\\new',
    KEY: 'two\nlines',
    EMPTY: '',
  });
});

test.each(['KEY: hunter2', 'KEY hunter2', 'KEY= "hunter2', 'KEY="hunter2" more', '=hunter2'])(
  '%s is refused at its line, without showing it',
  (line) => {
    const read = () => parseDotenv(`A=1\n\n${line}\nB=2`, '.env');
    expect(read).toThrow('.env:3: This line is not NAME=value');
    expect(read).not.toThrow('hunter2');
  },
);
