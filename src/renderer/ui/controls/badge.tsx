import type { LucideIcon } from 'lucide-react';
import type { ComponentProps } from 'react';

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
