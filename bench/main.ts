import { availableParallelism, cpus, loadavg, totalmem } from 'node:os';
import { resolve } from 'node:path';
import { Argument, Command } from 'commander';
import { parseCount } from '../src/cli/command.ts';
import { parts } from './parts/index.ts';
import { type Figure, figureTable, show } from './support/figures.ts';
import { type Peers, scoped } from './support/part.ts';

/** A relative path is the caller's, and npm has moved to the package's folder. */
const program = (given: string) => (given.includes('/') ? resolve(process.env.INIT_CWD ?? '', given) : given);

const command = new Command('npm run bench --')
  .description('Measures Conclave and its peers, and exits with 1 if a target is missed or a part fails.')
  .addArgument(new Argument('[parts...]', 'all by default').choices(Object.keys(parts)))
  .option('--summoner <python>', "a Python that has Summoner's SDK, for its client and Python relay", program)
  .option('--summoner-rust <python>', "one that has Summoner's Rust relay too", program)
  .option('--nats <server>', 'nats-server', program)
  .option('--first-release <folder>', 'a checkout of the first release, with its packages', (folder) =>
    resolve(process.env.INIT_CWD ?? '', folder),
  )
  .option('--litellm <command>', "the command of LiteLLM's proxy", program)
  .option('--gepa <python>', 'a Python that has the gepa package', program)
  .option('--promptfoo <command>', "promptfoo's command", program)
  .option('--rounds <n>', 'how often each subject is measured', parseCount, 5)
  .parse();
if (process.platform !== 'linux') command.error('The benchmark reads /proc, so it needs Linux.');

const { rounds, ...peers } = command.opts<Peers & { rounds: number }>();
const chosen = Object.entries(parts).filter(
  ([name]) => command.args.length === 0 || command.args.includes(name),
);
const all: Figure[] = [];
let failed = 0;

console.log(
  `${availableParallelism()} × ${cpus()[0]?.model}, ${show(totalmem() / 2 ** 30, 'GB')}, Node ${process.versions.node}.`,
  `Load average ${loadavg()[0]?.toFixed(1)}. Medians of ${rounds} rounds.`,
);
for (const [name, { title, part }] of chosen) {
  console.log(`\n## ${name}: ${title}\n`);
  const figures: Figure[] = [];
  try {
    await scoped({ peers, rounds }, async (bench) => {
      for await (const figure of part(bench)) figures.push(figure);
    });
  } catch (error) {
    failed++;
    console.error('This part failed.', error);
  }
  if (figures.length > 0) console.log(figureTable(figures));
  all.push(...figures);
}

const count = (verdict: Figure['verdict']) => all.filter((figure) => figure.verdict === verdict).length;
console.log(
  `\n${count('met')} met, ${count('missed')} missed, ${count('not measured')} not measured, ${failed} failed`,
);
// A benchmark that failed may have left a timer or a socket that would keep the process alive.
process.exit(count('missed') + failed > 0 ? 1 : 0);
