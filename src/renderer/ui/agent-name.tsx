import type { CSSProperties } from 'react';
import { INJECTED_SENDER } from '../../model/messages/message.ts';

const HUES = 'hues';
const MOST_HUES = 500;
/** Agents' hues run from orange to pink. Red is left out, so that no agent looks as if it had failed. */
const wheel = { start: 60, span: 290 };
/** The golden section: each new hue falls in the widest gap that is left. */
const STEP = 0.381966;
/** Where on the wheel the first name falls: at blue. */
const FIRST = 0.655;
const seen: string[] = JSON.parse(localStorage.getItem(HUES) ?? '[]');

/** Gives an element, and all inside it, `--agent` and `--agent-soft`: the same for one name everywhere. */
export function hueOf(name: string): CSSProperties {
  // Messages from the user are grey, to set them apart from any agent's.
  if (name === INJECTED_SENDER) return { '--hue': 0, '--vivid': 0 } as CSSProperties;
  const share = (FIRST + placeOf(name) * STEP) % 1;
  return { '--hue': Math.round(wheel.start + share * wheel.span), '--vivid': 1 } as CSSProperties;
}

/** Names get their hues in the order that they are first seen, since a hash would often give two agents the same one. */
function placeOf(name: string): number {
  if (seen.includes(name)) return seen.indexOf(name);
  // A peer that is known only by its address never comes back under it, so its hue is not stored.
  if (name.includes(':') || seen.length >= MOST_HUES) {
    return [...name].reduce((sum, char) => sum + char.charCodeAt(0), 0);
  }
  seen.push(name);
  localStorage.setItem(HUES, JSON.stringify(seen));
  return seen.length - 1;
}

export function AgentName({ name }: { name: string }) {
  return (
    <span className="agent-name" style={hueOf(name)}>
      <span className="truncate">{name}</span>
    </span>
  );
}
