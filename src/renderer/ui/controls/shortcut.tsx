const isMac = navigator.userAgent.includes('Mac');

const symbols: Record<string, string> = {
  ...(isMac ? { Mod: '⌘', Shift: '⇧', Alt: '⌥' } : { Mod: 'Ctrl' }),
  ArrowLeft: '←',
  ArrowRight: '→',
  ArrowUp: '↑',
  ArrowDown: '↓',
  Enter: '↵',
  Escape: 'Esc',
};

/** A shortcut is written as `Mod+Shift+K`. `Mod` is Command on macOS and Control elsewhere. */
export function Shortcut({ keys }: { keys: string }) {
  return (
    <span className="shortcut">
      {keys.split('+').map((key) => (
        <kbd key={key}>{symbols[key] ?? key}</kbd>
      ))}
    </span>
  );
}

export function shortcutText(keys: string): string {
  return keys
    .split('+')
    .map((key) => symbols[key] ?? key)
    .join(isMac ? '' : '+');
}

type Keystroke = Pick<KeyboardEvent, 'key' | 'ctrlKey' | 'metaKey' | 'altKey' | 'shiftKey'>;

export function matchesShortcut(shortcut: string, event: Keystroke): boolean {
  const parts = shortcut.split('+');
  const key = parts.at(-1) ?? '';
  // Whether a sign such as `?` or `/` needs Shift depends on the keyboard.
  const isSign = /^[^a-z]$/i.test(key);
  return (
    event.key.toLowerCase() === key.toLowerCase() &&
    (isMac ? event.metaKey : event.ctrlKey) === parts.includes('Mod') &&
    event.altKey === parts.includes('Alt') &&
    (isSign || event.shiftKey === parts.includes('Shift'))
  );
}
