import { ConclaveError, type SourcePlace } from '../base/errors.ts';
import { isRecord } from '../base/json.ts';
import { defaultLimits } from '../base/limits.ts';
import type { TriggerTree } from '../model/agents/shape.ts';

export interface Trigger {
  readonly name: string;
  /** The index at each level of the tree. */
  readonly path: readonly number[];
  readonly parent: string | null;
}

// A Python strand reads these names as attributes, and any strand may be merged with one.
const reserved = new Set(
  `name_of False None True and as assert async await break class continue def del elif else except finally
   for from global if import in is lambda nonlocal not or pass raise return try while with yield`.split(
    /\s+/,
  ),
);
const TAB_STOP = 8;

/** Reads a TRIGGERS file: one name a line, children indented, `#` for comments. */
export function parseTriggers(text: string, file = 'TRIGGERS'): TriggerTree {
  const root: TriggerTree = {};
  const levels: { indent: number; names: TriggerTree; last?: string }[] = [{ indent: 0, names: root }];
  for (const [index, line] of text.split(/\r\n?|\n/).entries()) {
    const name = line.split('#', 1)[0]?.trim();
    if (!name) continue;
    const where = { file, line: index + 1 };
    const refuse = (message: string, hint: string) =>
      new ConclaveError('bad_triggers', message, { where, hint });
    if (!/^[A-Za-z_]\w*$/.test(name)) {
      throw refuse(
        `"${name.slice(0, 80)}" is not a trigger name.`,
        'Write one name a line, in ASCII letters, digits and _, starting with a letter.',
      );
    }
    if (!line.replace(/^[ \t]*/, '').startsWith(name)) {
      throw refuse(
        `"${name}" is indented with a blank that is no space or tab.`,
        'Type the indentation again; text from a web page often has such blanks.',
      );
    }
    checkName(name, levels.length, where);

    const indent = indentOf(line);
    const above = levels.at(-1);
    if (above?.last !== undefined && indent > above.indent) {
      const names: TriggerTree = {};
      above.names[above.last] = names;
      levels.push({ indent, names });
    }
    levels.length = levels.findIndex((level) => level.indent === indent) + 1;
    const level = levels.at(-1);
    if (!level) {
      throw refuse(
        `The indentation of "${name}" matches no line above it.`,
        'Start the first name at the margin, and line each other up with its siblings.',
      );
    }
    if (Object.hasOwn(level.names, name)) throw refuse(`"${name}" is listed twice here.`, 'Remove one.');
    level.names[name] = null;
    level.last = name;
  }
  return root;
}

/** Makes a tree from a list of names or a nested object, in which anything but an object is a leaf. */
export function toTriggerTree(triggers: readonly string[] | object, depth = 1): TriggerTree {
  const entries = Array.isArray(triggers) ? triggers.map((name) => [name, null]) : Object.entries(triggers);
  return Object.fromEntries(
    entries.map(([name, children]) => {
      checkName(name, depth);
      return [name, isRecord(children) ? toTriggerTree(children, depth + 1) : null];
    }),
  );
}

/** Every trigger, parents first. Where a name repeats, the last is the one that the name means. */
export function listTriggers(tree: TriggerTree | null, parent?: Trigger): Trigger[] {
  return Object.entries(tree ?? {}).flatMap(([name, children], index) => {
    const trigger = { name, path: [...(parent?.path ?? []), index], parent: parent?.name ?? null };
    return [trigger, ...listTriggers(children, trigger)];
  });
}

/** Whether `trigger` is `ancestor` or lies under it. */
export function isWithin(trigger: Trigger, ancestor: Trigger): boolean {
  return ancestor.path.every((index, level) => trigger.path[level] === index);
}

function checkName(name: string, depth: number, where?: SourcePlace): void {
  if (name.startsWith('_') || reserved.has(name)) {
    throw new ConclaveError('bad_triggers', `The trigger name "${name}" is reserved.`, {
      where,
      hint: 'Choose one that is no Python keyword and does not start with _.',
    });
  }
  if (depth > defaultLimits.jsonDepth) {
    throw new ConclaveError(
      'too_deep',
      `The triggers nest more than ${defaultLimits.jsonDepth} levels deep.`,
      {
        where,
        hint: 'Flatten them.',
      },
    );
  }
}

function indentOf(line: string): number {
  let column = 0;
  for (const char of line) {
    if (char === '\t') column += TAB_STOP - (column % TAB_STOP);
    else if (char === ' ') column++;
    else break;
  }
  return column;
}
