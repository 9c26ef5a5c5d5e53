// What Summoner's DNA does not record of an agent, told from how its handlers use it.

import type { ArrowStyle } from '../../model/agents/shape.ts';
import { defaultArrowStyle } from '../../protocol/route.ts';
import type { HandlerEntry } from '../format.ts';
import type { Module } from '../parse/module.ts';
import { knownPythonImport } from '../parse/python-library.ts';
import { callArguments, callee, child, lastName, type Syntax } from '../parse/syntax.ts';
import { unboundNames } from '../parse/unbound.ts';
import { stringValue } from '../parse/values.ts';

export function needsFlow(handler: HandlerEntry): boolean {
  if (handler.type === 'upload_states' || handler.type === 'download_states') return true;
  if (!('route' in handler)) return false;
  const reactive =
    handler.type === 'send' && [handler.on_actions, handler.on_triggers].some((on) => on?.length);
  // Only a flow adds brackets to a route's key.
  return reactive || (handler.route_key?.length ?? 0) > handler.route.replace(/\s/g, '').length;
}

/** A canonical arrow spells out its style: `A==(f)==>B`. */
export function inferStyles(handlers: HandlerEntry[]): ArrowStyle[] {
  const styles = new Map<string, ArrowStyle>();
  for (const handler of handlers) {
    const key = 'route' in handler ? (handler.route_key ?? handler.route) : '';
    const names = key.replace(/\/(?:all|(?:oneof|not)\([^)]*\))|[\p{L}\p{N}_]+/gu, 'n');
    const [, source, stem, open, label, close, tip, target] =
      /^(.*?)([^n\s])\2([[{(<]+)(.*?)([\]})>]+)\2\2([^n\s]+)(.*)$/.exec(names) ?? [];
    if (!stem || !open || !close || !tip) continue;
    const seen = /n([^n\s]+)n/.exec(`${source} ${label} ${target}`)?.[1];
    const separator = seen ?? styles.get(stem + tip)?.separator ?? ',';
    styles.set(stem + tip, { stem, brackets: [open, close], separator, tip });
  }
  return styles.size > 0 ? [...styles.values()] : [defaultArrowStyle];
}

/** `Signals.ok` or `getattr(Signals, "ok")`. */
function readAttribute(node: Syntax | undefined): { owner?: string; name?: string } {
  if (node?.type === 'attribute') return { owner: child(node, 'object')?.text, name: lastName(node) };
  if (node?.type !== 'call' || callee(node)?.text !== 'getattr') return {};
  const [owner, name] = callArguments(node);
  return { owner: owner?.text, name: stringValue(name) };
}

/** The triggers that `module` names, and the names other than `Trigger` through which it reaches them. */
export function inferTriggers(module: Module): { names: string[]; aliases: string[] } {
  const unbound = unboundNames('python', module);
  const owners = module.outcomes.flatMap(({ node }) => {
    const [signal] = node.field === 'function' && node.parent ? callArguments(node.parent) : [];
    return readAttribute(child(signal, 'value') ?? signal).owner ?? [];
  });
  const aliases = [...new Set(owners)].filter((owner) => owner !== 'Trigger' && unbound.has(owner));
  const names = module.nodes
    .map(readAttribute)
    .filter(({ owner = '' }) => owner === 'Trigger' || aliases.includes(owner))
    .flatMap(({ name = '' }) => (/^[A-Za-z]\w*$/.test(name) && name !== 'name_of' ? name : []));
  return { names, aliases };
}

/** Summoner records `from urllib import parse` as `import urllib.parse`, which leaves `parse` unbound. */
export function inferImport(name: string, recorded: string[]): string | undefined {
  const line = recorded.find((each) => /^import [\w.]+$/.test(each) && each.endsWith(`.${name}`));
  return line
    ? `from ${line.slice('import '.length, -name.length - 1)} import ${name}`
    : knownPythonImport(name);
}
