import type { LucideIcon } from 'lucide-react';
import { DropdownMenu } from 'radix-ui';
import type { ReactElement } from 'react';
import { attempt } from '../feedback/toast.tsx';
import { Shortcut } from './shortcut.tsx';

export interface MenuItem {
  label: string;
  /** A second line, such as why it is disabled. */
  hint?: string;
  icon?: LucideIcon;
  shortcut?: string;
  danger?: boolean;
  disabled?: boolean;
  /** What it throws is shown to the user. */
  run(): unknown;
}

interface MenuProps {
  /** Falsy items are left out. */
  items: (MenuItem | 'separator' | false | undefined)[];
  /** The button that opens it. */
  children: ReactElement;
}

export function Menu({ items, children }: MenuProps) {
  return (
    <DropdownMenu.Root modal={false}>
      <DropdownMenu.Trigger asChild>{children}</DropdownMenu.Trigger>
      <DropdownMenu.Portal>
        <DropdownMenu.Content className="menu" align="end" sideOffset={4} collisionPadding={8}>
          {items.map((item, at) =>
            item === 'separator' ? (
              <DropdownMenu.Separator key={at} />
            ) : (
              item && <Item key={item.label} item={item} />
            ),
          )}
        </DropdownMenu.Content>
      </DropdownMenu.Portal>
    </DropdownMenu.Root>
  );
}

function Item({ item: { label, hint, icon: Icon, shortcut, danger, disabled, run } }: { item: MenuItem }) {
  return (
    <DropdownMenu.Item
      className="list-row"
      data-danger={danger}
      disabled={disabled}
      onSelect={() => void attempt(run)}
    >
      {Icon && <Icon />}
      <span className="grow">
        {label}
        {hint && <span className="menu-hint small">{hint}</span>}
      </span>
      {shortcut && <Shortcut keys={shortcut} />}
    </DropdownMenu.Item>
  );
}
