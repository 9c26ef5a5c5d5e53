import { delimiter } from 'node:path';
import { resourcePath } from '../base/node/paths.ts';
import { agentEnv } from '../model/agents/reports.ts';

/** The variables of a process's environment. */
export type Variables = Record<string, string>;

const notInherited = new Set<string>([...Object.values(agentEnv), 'ELECTRON_RUN_AS_NODE']);
/** These describe the terminal that Conclave was started in, which an agent of the app does not share. */
const ofOwnTerminal = ['FORCE_COLOR', 'COLUMNS', 'LINES'];

/** This process's environment as an agent with a terminal of its own inherits it, with `path` as its PATH. */
export function inheritedVariables(path = process.env.PATH ?? ''): Variables {
  const kept = Object.entries(process.env).filter(
    // Windows spells it Path, and two spellings in one environment leave the winner to chance.
    ([name]) => !notInherited.has(name) && !ofOwnTerminal.includes(name) && name.toUpperCase() !== 'PATH',
  );
  return { ...(Object.fromEntries(kept) as Variables), PATH: path };
}

/** The variables by which people configure npm, pip, uv and pyenv, or the network that they use. */
const installerSetting =
  /^(?:path|conclave_python|pyenv_version|(?:pip|uv|npm_config)_\w+|(?:https?|all|no)_proxy|ssl_cert_(?:file|dir)|requests_ca_bundle|node_extra_ca_certs)$/i;

/** The variables that hold a model's key, or the token of one of our servers. */
const credential = /_API_KEY$|^(?:ANTHROPIC_AUTH|AZURE_OPENAI_AD|CONCLAVE_\w+)_TOKEN$/;

/**
 * The environment of an installer, whose packages' scripts are strangers' code. It inherits neither a credential
 * nor a variable in `withheld`. Of the agent's `own` variables it gets only the installers' settings.
 */
export function installerVariables(inherited: Variables, own: Variables, withheld: string[]): Variables {
  const isWithheld = (name: string) => withheld.includes(name) || credential.test(name);
  return Object.fromEntries([
    ...Object.entries(inherited).filter(([name]) => !isWithheld(name)),
    ...Object.entries(own).filter(([name]) => installerSetting.test(name)),
  ]);
}

/** The PYTHONPATH on which each Python that starts with `env` runs `resources/python-startup` first. */
export function withPythonStartup({ PYTHONPATH = '' }: Variables): string {
  const folders = new Set([resourcePath('python-startup'), ...PYTHONPATH.split(delimiter)]);
  return [...folders].filter(Boolean).join(delimiter);
}
