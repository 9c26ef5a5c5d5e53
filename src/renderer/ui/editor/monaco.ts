import * as monaco from 'monaco-editor/editor';
import 'monaco-editor/features/register.all';
import 'monaco-editor/languages/definitions/markdown/register';
import 'monaco-editor/languages/definitions/python/register';
import 'monaco-editor/languages/definitions/typescript/register';
import EditorWorker from 'monaco-editor/editor/editor.worker?worker';
import { tokenColor } from '../theme.ts';
import { type Completion, completions } from './completions.ts';

self.MonacoEnvironment = { getWorker: () => new EditorWorker() };

/** For a model that shows part of a file: the names that the rest of the file defines. */
export const namesInScope = new WeakMap<monaco.editor.ITextModel, () => readonly string[]>();

for (const [language, items] of Object.entries(completions)) {
  monaco.languages.registerCompletionItemProvider(language, {
    triggerCharacters: ['.'],
    provideCompletionItems(model, position) {
      const { startColumn, endColumn } = model.getWordUntilPosition(position);
      const range = new monaco.Range(position.lineNumber, startColumn, position.lineNumber, endColumn);
      const before = model.getLineContent(position.lineNumber).slice(0, startColumn - 1);
      const own = (namesInScope.get(model)?.() ?? []).map(
        (name): Completion => ({
          label: name,
          snippet: name.replaceAll('$', '\\$'),
          detail: 'Defined in this file',
        }),
      );
      const offered = [...items, ...own].filter(({ after }) =>
        after ? after.test(before) : !before.endsWith('.'),
      );
      return {
        suggestions: offered.map(({ label, snippet, detail }) => ({
          label,
          detail,
          range,
          insertText: snippet,
          kind: monaco.languages.CompletionItemKind.Function,
          insertTextRules: monaco.languages.CompletionItemInsertTextRule.InsertAsSnippet,
        })),
      };
    },
  });
}

/** Marks one line as an error, in place of the one before. */
export function markLine(model: monaco.editor.ITextModel, line: number | undefined, message: string): void {
  const markers = (line && line <= model.getLineCount() ? [line] : []).map((at) => ({
    message,
    severity: monaco.MarkerSeverity.Error,
    startLineNumber: at,
    startColumn: model.getLineFirstNonWhitespaceColumn(at),
    endLineNumber: at,
    endColumn: model.getLineMaxColumn(at),
  }));
  monaco.editor.setModelMarkers(model, 'conclave', markers);
}

export function applyTheme(dark: boolean): void {
  const rule = (token: string, color: `--${string}`) => ({
    token,
    foreground: tokenColor(color).slice(1, 7),
  });
  monaco.editor.defineTheme('conclave', {
    base: dark ? 'vs-dark' : 'vs',
    inherit: true,
    rules: [
      rule('keyword', '--code-keyword'),
      rule('tag', '--code-keyword'),
      rule('string', '--code-string'),
      rule('number', '--code-number'),
      rule('type', '--code-name'),
      rule('comment', '--text-muted'),
    ],
    colors: {
      'editor.background': tokenColor('--bg'),
      'editor.foreground': tokenColor('--text'),
      'editorLineNumber.foreground': tokenColor('--text-muted'),
      'editorError.foreground': tokenColor('--danger'),
      'editorError.background': tokenColor('--danger-soft'),
      'scrollbarSlider.background': tokenColor('--border'),
      'scrollbarSlider.hoverBackground': tokenColor('--border-strong'),
    },
  });
  monaco.editor.setTheme('conclave');
}

export { monaco };
