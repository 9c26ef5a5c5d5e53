import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { ErrorInfo } from '../base/errors.ts';
import type { AgentFolder } from '../workspace/agents/folders.ts';
import { codeOf } from '../workspace/projects/manifests.ts';
import { checkOffer } from '../workspace/projects/packages.ts';
import type { Variables } from './environment.ts';

/** The error that a project's Python wrote as it failed, if it did. */
export function readReport(file: string): ErrorInfo | undefined {
  try {
    return ErrorInfo.parse(JSON.parse(codeOf(file)));
  } catch {
    return undefined;
  }
}

interface Failure {
  folder: AgentFolder;
  /** The environment that it ran with. */
  env: Variables;
  /** The end of its output. */
  said: string;
  /** The gateway's report of a call that was refused for having no key. */
  missingKey?: ErrorInfo;
}

const KEY_NAME = /\b[A-Z][A-Z0-9_]*_(?:KEY|TOKEN|SECRET|PASSWORD)\b/g;
/** What the SDKs that name no variable say when they have no key, with the variable that each reads. */
const SDK_ERRORS: [RegExp, string][] = [
  [/Could not resolve authentication method\. Expected (?:either|one of) api_?key/i, 'ANTHROPIC_API_KEY'],
  [/Missing key inputs argument|No API key was provided\. Please pass a valid API key/, 'GOOGLE_API_KEY'],
];
const SAYS_MISSING =
  /missing|not (?:set|find|found|defined|provided|configured)|unset|must (?:be )?set|required|\bset\b|undefined/i;
/** These name something in the program's own code, however much that looks like a key. */
const OWN_MISTAKE = /^\s*(?:Name|UnboundLocal|Attribute|Import|Reference|Key)Error\b/;
/** The codes of errors whose message is the program's, and not ours. */
const PROGRAMS_OWN = ['python_error', 'exception', 'exit_failure', 'internal'];
const SAMPLE_FILES = ['.env.example', '.env.sample', '.env.template', 'example.env', 'env.example'];

/** Adds what the project's files and environment show about why it failed, so that the error has a remedy. */
export function explainFailure(error: ErrorInfo, { folder, env, said, missingKey }: Failure): ErrorInfo {
  const { root, program, config } = folder;
  if (error.code === 'missing_package' && program) {
    const checked = checkOffer(error, root, program.file, config.packages);
    const hint = "Install it for this agent, or add it to the project's own dependencies.";
    const isServer = program.type === 'python_app' && program.module === error.context?.module;
    const message = isServer
      ? `This app is run with ${program.module}, which is not installed.`
      : checked.message;
    return checked.code === error.code ? { ...checked, message, hint } : checked;
  }
  if (!PROGRAMS_OWN.includes(error.code)) return error;

  // A program that checks for its key may print several lines before it exits, and Node ends with a stack.
  const lines =
    error.code === 'exit_failure'
      ? stripVTControlCharacters(said)
          .trim()
          .split(/[\r\n]+/)
          .slice(-3)
      : [];
  const asked = keyInError(error, env) ?? keyAskedFor(lines, env);
  if (asked) return { ...asked, where: error.where };
  if (missingKey) return { ...missingKey, hint: `It ended with: ${error.message}`, where: error.where };
  const unset = declaredKeys(root).filter(({ key }) => !env[key]);
  if (!unset[0]) return error;
  const declared = `${unset[0].file} lists ${unset.map(({ key }) => key).join(', ')}, which it was not given.`;
  return {
    ...error,
    hint: [error.hint, declared].filter(Boolean).join(' '),
    context: { ...error.context, variable: unset[0].key },
  };
}

/** A key that a reported error asks for. Python gives the name of a variable that `os.environ` did not have. */
export function keyInError({ code, message, context }: ErrorInfo, env: Variables): ErrorInfo | undefined {
  if (!PROGRAMS_OWN.includes(code)) return undefined;
  const variable = context?.variable;
  return variable && !env[variable] ? lacking(variable, message) : keyAskedFor([message], env);
}

/** A key that an error in the output asks for. A streaming SDK may print that error and let the program end well. */
export function keyInOutput(said: string, env: Variables): ErrorInfo | undefined {
  return keyAskedFor(stripVTControlCharacters(said).match(/^\w*Error\b.*/gm) ?? [], env);
}

function keyAskedFor(texts: string[], env: Variables): ErrorInfo | undefined {
  for (const text of texts) {
    const isNaming = SAYS_MISSING.test(text) && !OWN_MISTAKE.test(text);
    const named = isNaming ? (text.match(KEY_NAME) ?? []) : [];
    const keys = [...named, ...SDK_ERRORS.flatMap(([pattern, key]) => (pattern.test(text) ? key : []))];
    const [variable] = keys;
    // An error may name several variables, of which any one will do.
    if (variable && !keys.some((key) => env[key])) return lacking(variable, text);
  }
  return undefined;
}

function lacking(variable: string, said: string): ErrorInfo {
  return {
    code: 'missing_key',
    message: `It asked for ${variable}, which it was not given.`,
    hint: `It said: ${said.trim().replace(/\.?$/, '.')}`,
    retry: 'after_user_action',
    context: { variable },
  };
}

/** The keys that a project's sample of a `.env` lists. */
function declaredKeys(root: string): { file: string; key: string }[] {
  const file = SAMPLE_FILES.find((name) => existsSync(join(root, name)));
  const names = file ? codeOf(join(root, file)).match(/^(?:export )?\w+(?= *=)/gm) : [];
  return (names ?? [])
    .flatMap((name) => name.match(KEY_NAME) ?? [])
    .map((key) => ({ file: file ?? '', key }));
}
