import '@xterm/xterm/css/xterm.css';
import { FitAddon } from '@xterm/addon-fit';
import { type ITheme, Terminal as Xterm } from '@xterm/xterm';
import { useEffect, useRef } from 'react';
import { formatCount } from '../../../../base/format.ts';
import { api, subscribe } from '../../../app/api.ts';
import { listedAgent } from '../../../shared/agents.ts';
import { matchesShortcut } from '../../../ui/controls/shortcut.tsx';
import { tokenColor, useDark } from '../../../ui/theme.ts';
import { copyText } from '../../../ui/transfer.ts';

const font = '12px "JetBrains Mono Variable"';
// Measured before the font is there, every cell would have the wrong width.
await document.fonts.load(font).catch(() => {});

/** The browser handles paste, and Shift+Tab is the keyboard's way out. */
const leftToBrowser = ['Mod+V', 'Mod+Shift+V', 'Shift+Tab'];

export default function Terminal({ name }: { name: string }) {
  const container = useRef<HTMLDivElement>(null);
  const terminal = useRef<Xterm>(null);
  const dark = useDark();

  useEffect(() => {
    if (!container.current) return;
    const opened = openTerminal(name, container.current);
    terminal.current = opened.xterm;
    return opened.close;
  }, [name]);

  // The theme is read from CSS variables, whose values change with `dark`.
  useEffect(() => {
    if (terminal.current) terminal.current.options.theme = readTheme();
  }, [dark]);

  return <div className="agents-terminal" ref={container} />;
}

function openTerminal(name: string, parent: HTMLElement) {
  const xterm = new Xterm({
    fontFamily: '"JetBrains Mono Variable", monospace',
    fontSize: 12,
    lineHeight: 1.15,
    scrollback: 5000,
    minimumContrastRatio: 4.5,
    cursorInactiveStyle: 'none',
    theme: readTheme(),
    // Output may quote a peer, so links in it must not open.
    linkHandler: { activate() {} },
  });
  const fit = new FitAddon();
  xterm.loadAddon(fit);
  xterm.open(parent);

  // The agent may end, or vanish, while a key or a size is on its way.
  const tell = (call: Promise<unknown>) => void call.catch(() => {});
  const resize = () => {
    fit.fit();
    tell(api.agents.terminal.resize({ name, cols: xterm.cols, rows: xterm.rows }));
  };
  const observer = new ResizeObserver(resize);
  observer.observe(parent);
  resize();

  // Earlier output may hold an escape sequence that queries the terminal. Its reply must not be sent to the agent as input.
  let replaying = false;
  xterm.onData((text) => {
    if (listedAgent(name)?.run && !(replaying && text.startsWith('\x1b')))
      tell(api.agents.terminal.write({ name, text }));
  });
  xterm.attachCustomKeyEventHandler((event) => {
    if (xterm.hasSelection() && ['Mod+C', 'Mod+Shift+C'].some((keys) => matchesShortcut(keys, event))) {
      if (event.type === 'keydown') void copyText(xterm.getSelection()).then(() => xterm.clearSelection());
      return false;
    }
    // Pressed out of habit, this key would freeze the agent's output, with nothing on screen to say why.
    if (matchesShortcut('Mod+S', event)) {
      event.preventDefault();
      return false;
    }
    return !leftToBrowser.some((keys) => matchesShortcut(keys, event));
  });

  /** Asks for more only once the last piece is on screen, so a flood is skipped rather than queued. */
  async function* show(options: { signal: AbortSignal }) {
    xterm.reset();
    for (let after: number | undefined; ; ) {
      const { text, cursor, skipped } = await api.agents.terminal.read({ name, after }, options);
      replaying = after === undefined;
      const gap =
        skipped > 0
          ? `\r\n\x1b[0;2m── ${formatCount(skipped)} characters are only in the log.\x1b[0m\r\n`
          : '';
      if (options.signal.aborted) return;
      await new Promise<void>((resolve) => xterm.write(gap + text, resolve));
      replaying = false;
      after = cursor;
      yield;
    }
  }
  const unsubscribe = subscribe(
    async (options) => show(options),
    () => {},
    ({ message }) => xterm.writeln(`\r\n── ${message}`),
  );

  return {
    xterm,
    close() {
      unsubscribe();
      observer.disconnect();
      xterm.dispose();
    },
  };
}

function readTheme(): ITheme {
  const [red, green, yellow, blue, magenta, cyan] = (
    ['--danger', '--success', '--warning', '--code-name', '--code-keyword', '--accent-text'] as const
  ).map(tokenColor);
  return {
    background: tokenColor('--bg'),
    foreground: tokenColor('--text'),
    cursor: tokenColor('--accent-text'),
    selectionBackground: tokenColor('--border-strong'),
    ...{ red, green, yellow, blue, magenta, cyan },
    ...{ brightRed: red, brightGreen: green, brightYellow: yellow },
    ...{ brightBlue: blue, brightMagenta: magenta, brightCyan: cyan },
    brightBlack: tokenColor('--text-muted'),
  };
}
