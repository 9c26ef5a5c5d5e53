import { existsSync, realpathSync } from 'node:fs';
import { sep } from 'node:path';
import { unescape as unescapeUrl } from 'node:querystring';
import { stripVTControlCharacters } from 'node:util';
import type { ErrorInfo, SourcePlace } from '../../base/errors.ts';
import type { Exit } from '../../model/agents/agent.ts';

const pythonFrame = /^\s*File "(.+)", line (\d+)/;
const nodeFrame = /^(?:\s+at (?:.* \()?)?(?:file:\/\/)?((?:\/|[A-Za-z]:\\).+?):(\d+)(?::\d+\)?)?$/;
const libraryPath = /node_modules|site-packages|[\\/]lib[\\/]python|^</;
const errorLine = /^(?:[\w.]*(?:Error|Exception)\b|.*\berror:)/;
/** npm's first lines are codes, and its last is the path of its log. */
const npmError = /npm (?:error|ERR!) (?!code |errno |syscall |path )/;

/** Reads why a process failed from the end of its output, for one that could not report the cause itself. */
export function explainExit({ code, signal }: Exit, output: string): ErrorInfo {
  if (signal) {
    const hint = signal === 'SIGKILL' ? 'The system may have run out of memory.' : undefined;
    return { code: 'killed', message: `The process was ended by ${signal}.`, hint };
  }
  const lines = stripVTControlCharacters(output)
    .split(/[\r\n]+/)
    .filter((line) => line.trim())
    .slice(-60);
  const cause = (
    lines.find((line) => npmError.test(line)) ??
    lines.findLast((line) => errorLine.test(line)) ??
    lines.at(-1)
  )
    ?.trim()
    .slice(0, 500);
  // Python prints the innermost frame last, and Node first.
  const where = ownFrames(lines, pythonFrame).at(-1) ?? ownFrames(lines, nodeFrame)[0];
  return {
    code: 'exit_failure',
    message: cause ?? `The process ended with code ${code}, and printed nothing.`,
    where,
  };
}

/** Runtimes report real paths. For a folder that is reached through a link, gives the path that the user knows. */
export function asListed(where: SourcePlace, folder: string): SourcePlace {
  const real = existsSync(folder) ? realpathSync(folder) : folder;
  return where.file.startsWith(real + sep)
    ? { ...where, file: folder + where.file.slice(real.length) }
    : where;
}

function ownFrames(lines: string[], frame: RegExp): SourcePlace[] {
  return lines.flatMap((text) => {
    const [, file, line] = (text.length < 2000 && frame.exec(text)) || [];
    if (!file || libraryPath.test(file)) return [];
    return { file: text.includes('file://') ? unescapeUrl(file) : file, line: Number(line) };
  });
}
