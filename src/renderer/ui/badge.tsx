import type { LucideIcon } from 'lucide-react';
import type { ComponentProps, CSSProperties } from 'react';

export type Tone = 'neutral' | 'accent' | 'success' | 'warning' | 'danger';

export function Badge({
  tone = 'neutral',
  icon: Icon,
  children,
  ...rest
}: ComponentProps<'span'> & { tone?: Tone; icon?: LucideIcon }) {
  return (
    <span {...rest} className="badge" data-tone={tone}>
      {Icon && <Icon />}
      {children}
    </span>
  );
}

/** Gives an element, and all inside it, `--agent` and `--agent-soft`: the same for one name everywhere. */
export function hueOf(name: string): CSSProperties {
  let hash = 0x811c9dc5;
  for (let at = 0; at < name.length; at++) hash = Math.imul(hash ^ name.charCodeAt(at), 0x01000193);
  return { '--hue': (hash >>> 0) % 360 } as CSSProperties;
}

export function AgentName({ name }: { name: string }) {
  return (
    <span className="agent-name" style={hueOf(name)}>
      <span className="truncate">{name}</span>
    </span>
  );
}
