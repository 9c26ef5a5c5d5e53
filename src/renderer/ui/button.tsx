import { LoaderCircle, type LucideIcon } from 'lucide-react';
import type { ComponentProps } from 'react';
import { Tooltip } from './tooltip.tsx';

interface Common extends ComponentProps<'button'> {
  small?: boolean;
  pressed?: boolean;
}

interface ButtonProps extends Common {
  variant?: 'primary' | 'ghost' | 'danger';
  icon?: LucideIcon;
  /** Disables it, and shows a spinner. */
  busy?: boolean;
}

export function Button({
  variant,
  icon: Icon,
  small,
  pressed,
  busy,
  disabled,
  children,
  ...rest
}: ButtonProps) {
  return (
    <button
      type="button"
      {...rest}
      className="button"
      data-variant={variant}
      data-small={small}
      aria-pressed={pressed}
      disabled={disabled || busy}
    >
      {busy ? <LoaderCircle className="spin" /> : Icon && <Icon />}
      {children}
    </button>
  );
}

interface IconButtonProps extends Common {
  icon: LucideIcon;
  /** Its tooltip, and its name for a screen reader. */
  label: string;
  shortcut?: string;
}

export function IconButton({ icon: Icon, label, shortcut, small, pressed, ...rest }: IconButtonProps) {
  return (
    <Tooltip text={label} shortcut={shortcut}>
      <button
        type="button"
        {...rest}
        className="icon-button"
        aria-label={label}
        data-small={small}
        aria-pressed={pressed}
      >
        <Icon />
      </button>
    </Tooltip>
  );
}
