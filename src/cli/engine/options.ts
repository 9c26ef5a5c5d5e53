import { resolve } from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { imageUrl, MAX_IMAGE_BYTES } from '../../base/images.ts';
import { readBytes } from '../../base/node/files.ts';
import { didYouMean } from '../../base/suggest.ts';
import {
  BuiltInGate,
  type CantripSpec,
  type Identity,
  Medium,
  type Wards,
} from '../../model/engine/cantrip.ts';
import { parseExtra } from '../../model/llm/extra.ts';
import { ReasoningEffort } from '../../model/llm/providers.ts';
import { parseCap, parseTokenCount } from '../amounts.ts';
import { asArgument, parseCount, repeated } from '../command.ts';

export interface CastOptions {
  baseUrl?: string;
  model?: string;
  provider?: string;
  scripted?: boolean;
  medium?: Medium;
  system?: string;
  effort?: ReasoningEffort;
  extra?: Identity['extra'];
  /** The images, which have been read into URLs. */
  image?: string[];
  root?: string;
  write?: string[];
  allow?: string[];
  gates?: BuiltInGate[];
  mcp?: string[];
  yes?: boolean;
  maxTurns?: number;
  maxTokens?: number;
  maxCost?: number;
  timeout?: number;
  quiet?: boolean;
  json?: boolean;
}

const list = (text: string, earlier: string[] = []) => [
  ...earlier,
  ...text.split(',').map((each) => each.trim()),
];

export function parseAmount(text: string): number {
  if (Number(text) > 0) return Number(text);
  throw new InvalidArgumentError('Give a number above 0.');
}

function parseGates(text: string, earlier?: string[]): BuiltInGate[] {
  const known = BuiltInGate.options;
  return list(text, earlier).map((name) => {
    const gate = known.find((each) => each === name);
    if (gate) return gate;
    throw new InvalidArgumentError(didYouMean(name, known) ?? `The gates are ${known.join(', ')}.`);
  });
}

export function parseUrl(text: string): string {
  if (/^https?:$/.test(URL.parse(text)?.protocol ?? '')) return text;
  throw new InvalidArgumentError('Give a whole address, such as http://127.0.0.1:8080/v1.');
}

export const effortOption = (): Option =>
  new Option('--effort <level>', 'how hard a reasoning model thinks').choices(ReasoningEffort.options);

export const extraOption = (): Option =>
  new Option('--extra <json>', 'further fields for each request, such as {"seed":1}').argParser((text) =>
    asArgument(() => parseExtra(text)),
  );

export const imageOption = (description: string): Option =>
  new Option('--image <file or url>', description).argParser((text, earlier: string[] = []) => [
    ...earlier,
    asArgument(() => imageUrl(/^https?:\/\//.test(text) ? text : readBytes(text, MAX_IMAGE_BYTES), 'It')),
  ]);

export function addCastOptions(command: Command): Command {
  return command
    .option(
      '--base-url <url>',
      'an OpenAI-compatible endpoint; else OPENAI_BASE_URL, or the settings',
      parseUrl,
    )
    .option('--model <name>', 'else OPENAI_MODEL, or the settings')
    .addOption(new Option('--provider <name>', 'one of the providers in the settings').conflicts('baseUrl'))
    .option('--scripted', 'try it out with a scripted stand-in for a model')
    .addOption(new Option('--medium <name>', 'what the entity works in').choices(Medium.options))
    .option('--system <text>', 'the system prompt')
    .addOption(effortOption())
    .addOption(extraOption())
    .option('--root <dir>', 'let it read, list and search this folder')
    .option('--write <paths>', 'let it patch these paths under the root, asking each time', list)
    .option('--allow <hosts>', 'let it fetch from these hosts, or browse them', list)
    .option('--gates <names>', 'further built-in gates, such as call_entity,call_entity_batch', parseGates)
    .option('--mcp <command or url>', "give it an MCP server's tools, asking each time", repeated)
    .option('-y, --yes', 'do not ask before a patch or an MCP call')
    .option('--max-turns <n>', 'for each intent; 20 by default', parseCount)
    .option('--max-tokens <n>', 'for each intent', parseTokenCount)
    .option('--max-cost <dollars>', 'for each intent', parseCap)
    .option('--timeout <seconds>', 'for each intent', parseAmount)
    .option('-q, --quiet', 'show no progress');
}

const readingGates = ['read_text', 'list_dir', 'search_text'] as const;

/** Applies the flags to `base`, the thread's own cantrip, whose folder is relative to `workspaceRoot`. */
export function specFromFlags(options: CastOptions, base?: CantripSpec, workspaceRoot = ''): CantripSpec {
  const { provider, model, system, effort, extra, write, allow, maxTurns, maxTokens, maxCost, timeout } =
    options;
  const medium = options.medium ?? base?.medium;
  const root = options.root ?? (base?.root && resolve(workspaceRoot, base.root)) ?? (write && '.');
  const identity = given({ system, effort, extra });
  const gates = new Set([
    ...(base?.gates ?? []),
    ...(options.root || write ? readingGates : []),
    ...(write ? ['apply_patch' as const] : []),
    ...(allow && medium !== 'browser' ? ['fetch' as const] : []),
    ...(options.gates ?? []),
  ]);
  const wards: Wards = given({
    maxTurns,
    maxTokens,
    maxCost,
    timeoutMs: timeout && Math.ceil(timeout * 1000),
  });
  return {
    ...base,
    ...given({
      medium,
      allow,
      root: root && resolve(root),
      writeScope: write,
      approve: write && ['apply_patch'],
    }),
    ...(options.yes && { approve: [] }),
    ...((provider || model) && { model: { provider, model } }),
    ...(Object.keys(identity).length > 0 && { identity: { ...base?.identity, ...identity } }),
    gates: [...gates],
    wards: { ...(base?.wards ?? { maxTurns: 20 }), ...wards },
  };
}

function given<T extends object>(fields: T): Partial<T> {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Partial<T>;
}
