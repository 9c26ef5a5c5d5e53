import { create } from 'zustand';
import { persist } from 'zustand/middleware';
import type { Theme } from '../../model/shell.ts';
import { shell } from './shell.ts';
import { useMediaQuery } from './use-media-query.ts';

export const useTheme = create(persist(() => ({ theme: 'system' as Theme }), { name: 'theme', version: 1 }));

export function setTheme(theme: Theme): void {
  document.documentElement.style.colorScheme = theme === 'system' ? 'light dark' : theme;
  shell?.setTheme(theme);
  useTheme.setState({ theme });
}

setTheme(useTheme.getState().theme);

export function useDark(): boolean {
  const theme = useTheme((state) => state.theme);
  const systemIsDark = useMediaQuery('(prefers-color-scheme: dark)');
  return theme === 'system' ? systemIsDark : theme === 'dark';
}

/** A colour token as `#rrggbbaa`, for Monaco and xterm, which cannot read CSS. Read it again when `useDark` changes. */
export function tokenColor(token: `--${string}`): string {
  const probe = document.body.appendChild(document.createElement('span'));
  probe.style.color = `var(${token})`;
  const [red = 0, green = 0, blue = 0, alpha = 1] =
    getComputedStyle(probe)
      .color.match(/[\d.]+/g)
      ?.map(Number) ?? [];
  probe.remove();
  return `#${[red, green, blue, alpha * 255].map((part) => Math.round(part).toString(16).padStart(2, '0')).join('')}`;
}
