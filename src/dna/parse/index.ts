import type { Language } from '../../model/agents/shape.ts';
import type { Module } from './module.ts';
import { parsePython } from './python.ts';
import { parseTypeScript } from './typescript.ts';

/** Recent results are kept, because the editor parses every file again after each choice and few have changed. */
const recent = new Map<string, Module>();
const MAX_RECENT_CHARACTERS = 1_500_000;
let held = 0;

export function parseModule(language: Language, source: string): Module {
  const key = `${language}:${source}`;
  const known = recent.get(key);
  const module = known ?? (language === 'python' ? parsePython(source) : parseTypeScript(source));
  if (!known) held += key.length;
  recent.delete(key);
  recent.set(key, module);
  for (const oldest of recent.keys()) {
    if (held <= MAX_RECENT_CHARACTERS) break;
    recent.delete(oldest);
    held -= oldest.length;
  }
  return module;
}
