import { sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type ErrorInfo, errorInfo, type SourcePlace } from '../../base/errors.ts';
import { codeFolder } from '../../base/node/paths.ts';

const frame = /^(?:\s+at (?:async )?(?:.*? \()?)?(file:\/\/.+?|\/.+?|[A-Za-z]:[\\/].+?):(\d+)(?::(\d+)\)?)?$/;

/** The frames of a stack that are in the user's code, innermost first. */
function userFrames(stack: string): { text: string; place: SourcePlace }[] {
  return stack.split('\n').flatMap((text) => {
    const [, location, line] = (text.length < 2000 && frame.exec(text)) || [];
    if (!location) return [];
    const file = location.startsWith('file:') ? fileURLToPath(location) : location;
    const ours = file.startsWith(codeFolder) && !/\.test\.ts$|[\\/]fixtures[\\/]/.test(file);
    return ours || file.includes(`${sep}node_modules${sep}`)
      ? []
      : [{ text, place: { file, line: Number(line) } }];
  });
}

/** Where the user's code called into ours. */
export function callerPlace(): SourcePlace | undefined {
  return userFrames(new Error().stack ?? '')[0]?.place;
}

/** What user code threw, with the line that threw it. */
export function describeThrown(error: unknown): ErrorInfo {
  const info = errorInfo(error, 'exception');
  if (!(error instanceof Error)) return info;
  // This is how Node's `question` says that the user ended it.
  const [key] = (error.name === 'AbortError' && /Ctrl\+[CD]$/.exec(error.message)) || [];
  if (key) return { code: 'input_ended', message: `Ended with ${key}.` };
  if (error.name === 'AbortError') return { code: 'aborted', message: error.message };
  const frames = userFrames(error.stack ?? '');
  const named =
    info.code === 'exception' && !['Error', 'ConclaveError'].includes(error.name)
      ? `${error.name}: ${info.message}`
      : info.message;
  const traceback = frames.length > 1 ? frames.map(({ text }) => text).join('\n') : undefined;
  return {
    ...info,
    message: named,
    where: info.where ?? frames[0]?.place,
    context: traceback ? { traceback, ...info.context } : info.context,
  };
}
