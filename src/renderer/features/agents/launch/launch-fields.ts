import { parseDotenv } from '../../../../base/dotenv.ts';
import { ConclaveError } from '../../../../base/errors.ts';
import { joinWords, splitWords } from '../../../../base/words.ts';
import { type AgentConfig, EnvName } from '../../../../model/agents/config.ts';
import type { ConfigChange } from '../../../../model/agents/edits.ts';

type Variables = Record<string, string>;

export type LaunchFields = ReturnType<typeof launchFieldsOf>;

/** `agent.json` as the Launch form shows it. `label` names an instance, whose arguments and variables are its own. */
export function launchFieldsOf(config: AgentConfig, label: string | undefined) {
  const instance = label === undefined ? undefined : config.instances[label];
  return {
    entry: config.serve ?? config.entry ?? '',
    args: joinWords(instance?.args ?? config.args),
    env: formatVariables((instance ?? config).env ?? {}),
    when: config.restart.when,
    retries: String(config.restart.max_retries),
    delay: String(config.restart.delay_ms),
    reload: config.reload,
  };
}

/** Names only the fields and variables that were edited, so that the host leaves all others as it finds them. */
export function configChangeOf(stored: LaunchFields, edited: Partial<LaunchFields>): ConfigChange {
  const { entry, args, env, when, retries, delay, reload } = edited;
  const restart = {
    ...(when && { when }),
    ...(retries && { max_retries: Number(retries) }),
    ...(delay && { delay_ms: Number(delay) }),
  };
  return {
    ...(entry && { entry }),
    ...(args !== undefined && { args: splitWords(args) }),
    ...(env !== undefined && variableChanges(stored.env, env)),
    ...(Object.keys(restart).length > 0 && { restart }),
    ...(reload !== undefined && { reload }),
  };
}

/** Joins two edits of the Environment box. Undefined when both changed one variable, or one cannot be read. */
export function mergeVariables(baseText: string, mineText: string, theirsText: string): string | undefined {
  try {
    const [base = {}, mine = {}, theirs = {}] = [baseText, mineText, theirsText].map(parseVariables);
    const merged: Variables = {};
    for (const name of Object.keys({ ...theirs, ...mine })) {
      const changedHere = mine[name] !== base[name];
      if (changedHere && theirs[name] !== base[name] && theirs[name] !== mine[name]) return undefined;
      const value = changedHere ? mine[name] : theirs[name];
      if (value !== undefined) merged[name] = value;
    }
    return formatVariables(merged);
  } catch {
    return undefined;
  }
}

function variableChanges(before: string, after: string): Pick<ConfigChange, 'setEnv' | 'unsetEnv'> {
  const [old, now] = [parseVariables(before), parseVariables(after)];
  const changed = Object.entries(now).filter(([name, value]) => value !== old[name]);
  for (const [name, value] of changed) {
    const reference = /\$\{[^}]*\}/.exec(value)?.[0];
    if (!reference) continue;
    throw new ConclaveError('bad_variable', `${name} uses ${reference}, which no line above it sets.`, {
      hint: "Write the value out, or put the line in the agent's `.env`, which is filled in at each start.",
    });
  }
  return { setEnv: Object.fromEntries(changed), unsetEnv: Object.keys(old).filter((name) => !(name in now)) };
}

/** The window does not know the agent's environment, so a reference to it is left as it was written. */
const unresolved = new Proxy<Variables>({}, { get: (_, name) => `\${${String(name)}}` });

function parseVariables(text: string): Variables {
  const variables = parseDotenv(text, 'Environment', unresolved);
  // A `.env` skips a name that has no value. Here the line would vanish on saving, so it is refused.
  const bare = text
    .match(/^[^\s=#'"]+$/gm)
    ?.find((word) => !Object.values(variables).some((value) => value.includes(word)));
  const bad = bare ?? Object.keys(variables).find((name) => !EnvName.safeParse(name).success);
  if (bad === undefined) return variables;
  throw new ConclaveError('bad_variable', `"${bad}" is not a variable.`, {
    hint: 'Write one NAME=value a line. A name has letters, digits and _, and starts with no digit.',
  });
}

const ESCAPES: Variables = { '\n': '\\n', '\r': '\\r', '\t': '\\t', '"': '\\"', '\\': '\\\\' };

function formatVariables(variables: Variables): string {
  const quoted = (value: string) => `"${value.replace(/[\n\r\t"\\]/g, (char) => ESCAPES[char] ?? char)}"`;
  return Object.entries(variables)
    .map(([name, value]) => `${name}=${/^["'\s]|\s$|\s#|[\r\n]/.test(value) ? quoted(value) : value}`)
    .join('\n');
}
