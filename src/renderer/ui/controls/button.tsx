import { LoaderCircle, type LucideIcon } from 'lucide-react';
import {
  type ComponentProps,
  createContext,
  type MouseEvent,
  type ReactNode,
  use,
  useEffect,
  useState,
} from 'react';
import { attempt } from '../feedback/toast.tsx';
import { dropFurtherClicks } from '../gestures.ts';
import { Tooltip } from './tooltip.tsx';

/** How long it takes to notice that something has appeared, and to stop a click that was meant for what was there. */
const NOTICING_MS = 600;

const JustAppeared = createContext(false);

/** Wraps what appears without the user's asking, such as an approval. Its buttons do nothing at first. */
export function Unprompted({ children }: { children: ReactNode }) {
  const [justAppeared, setJustAppeared] = useState(true);
  useEffect(() => {
    const timer = setTimeout(setJustAppeared, NOTICING_MS, false);
    return () => clearTimeout(timer);
  }, []);
  return <JustAppeared value={justAppeared}>{children}</JustAppeared>;
}

/**
 * The props that make a button wait. Unlike `disabled`, they leave it the focus. A button whose `name` has
 * changed, as from Start to Stop, does not wait for what it began under the old one.
 */
function useGuardedClick(onClick: CommonProps['onClick'], name: string) {
  const [running, setRunning] = useState<string[]>([]);
  const waiting = use(JustAppeared) || running.includes(name);
  return {
    'aria-disabled': waiting || undefined,
    onClick(event: MouseEvent<HTMLButtonElement>): void {
      if (waiting) {
        event.preventDefault();
        return;
      }
      const result = onClick?.(event);
      if (!(result instanceof Promise)) return;
      dropFurtherClicks();
      setRunning((names) => [...names, name]);
      void attempt(() => result).then(() => setRunning((names) => names.filter((other) => other !== name)));
    },
  };
}

interface CommonProps extends Omit<ComponentProps<'button'>, 'onClick'> {
  /** If it returns a promise, the button takes no click until that has settled, and a failure is shown. */
  onClick?(event: MouseEvent<HTMLButtonElement>): unknown;
  small?: boolean;
  pressed?: boolean;
}

interface ButtonProps extends CommonProps {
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
  onClick,
  ...rest
}: ButtonProps) {
  const guarded = useGuardedClick(onClick, typeof children === 'string' ? children : '');
  return (
    <button
      type="button"
      {...rest}
      {...guarded}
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

interface IconButtonProps extends CommonProps {
  icon: LucideIcon;
  /** Its tooltip, and its name for a screen reader. */
  label: string;
  shortcut?: string;
}

export function IconButton({
  icon: Icon,
  label,
  shortcut,
  small,
  pressed,
  onClick,
  ...rest
}: IconButtonProps) {
  const guarded = useGuardedClick(onClick, label);
  return (
    <Tooltip text={label} shortcut={shortcut}>
      <button
        type="button"
        {...rest}
        {...guarded}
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
