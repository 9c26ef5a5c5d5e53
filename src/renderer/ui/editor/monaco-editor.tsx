import { useEffect, useEffectEvent, useRef } from 'react';
import { useDark } from '../theme.ts';
import { applyTheme, markLine, monaco, namesInScope } from './monaco.ts';

export interface EditorProps {
  /** Its name for a screen reader. */
  label: string;
  value: string;
  /** `typescript`, `python`, `json` or `markdown`; anything else is plain text. */
  language: string;
  /** `value` has all that was typed, and more. It is then shown even while the editor has the focus. */
  current?: boolean;
  /** Shows `value` as a diff against this. */
  original?: string;
  /** Without this the editor is read-only. */
  onChange?(value: string): void;
  /** Each new object puts the cursor on its line, so the same line can be asked for again. */
  cursor?: { line?: number };
  /** Underlines a line, and says why when it is pointed at. */
  fault?: { line: number; message: string };
  /** More names to complete. */
  names?: readonly string[];
}

const options = {
  automaticLayout: true,
  minimap: { enabled: false },
  wordWrap: 'on',
  fontFamily: '"JetBrains Mono Variable", monospace',
  fontSize: 12.5,
  lineNumbersMinChars: 3,
  scrollBeyondLastLine: false,
  padding: { top: 8 },
  links: false,
  renderFinalNewline: 'on',
} satisfies monaco.editor.IEditorOptions;

export default function MonacoEditor({
  label,
  value,
  language,
  current,
  original,
  onChange,
  cursor,
  fault,
  names = [],
}: EditorProps) {
  const container = useRef<HTMLDivElement>(null);
  const editor = useRef<monaco.editor.IStandaloneCodeEditor>(null);
  const applying = useRef(false);
  const dark = useDark();
  const readOnly = !onChange;
  const currentValue = useEffectEvent(() => value);
  const changed = useEffectEvent((text: string) => onChange?.(text));
  const currentNames = useEffectEvent(() => names);

  useEffect(() => applyTheme(dark), [dark]);

  useEffect(() => {
    if (!container.current) return;
    // JSON is highlighted as TypeScript, so that Monaco's JSON language server need not be shipped.
    const grammar = language === 'json' ? 'typescript' : language;
    const model = monaco.editor.createModel(currentValue(), grammar);
    namesInScope.set(model, currentNames);
    const own = { ...options, readOnly, ariaLabel: label };
    const parts: monaco.IDisposable[] = [];
    if (original === undefined) {
      editor.current = monaco.editor.create(container.current, { ...own, model });
      parts.push(editor.current);
    } else {
      const diff = monaco.editor.createDiffEditor(container.current, {
        ...own,
        modifiedAriaLabel: label,
        originalAriaLabel: `${label}, before`,
        renderOverviewRuler: false,
        renderSideBySide: false,
      });
      const before = monaco.editor.createModel(original, grammar);
      diff.setModel({ original: before, modified: model });
      editor.current = diff.getModifiedEditor();
      parts.push(diff, before);
    }
    parts.push(model);
    // A flush is our own `setValue`, not the user's typing.
    model.onDidChangeContent(({ isFlush }) => isFlush || applying.current || changed(model.getValue()));
    // Monaco may have measured a fallback font before ours was loaded.
    void document.fonts.ready.then(() => monaco.editor.remeasureFonts());
    return () => {
      for (const part of parts) part.dispose();
    };
  }, [language, original, readOnly, label]);

  useEffect(() => {
    // While the user types, `value` can lag a keystroke behind the editor.
    if (!editor.current?.hasTextFocus() && editor.current?.getValue() !== value)
      editor.current?.setValue(value);
  }, [value]);

  useEffect(() => {
    const model = editor.current?.getModel();
    if (!current || !model || model.getValue().trim() === value.trim()) return;
    applying.current = true;
    model.pushEditOperations(null, [differingPart(model, value)], () => null);
    applying.current = false;
  }, [value, current]);

  useEffect(() => {
    if (!cursor?.line) return;
    editor.current?.setPosition({ lineNumber: cursor.line, column: 1 });
    editor.current?.revealLineInCenter(cursor.line);
  }, [cursor]);

  const { line: faultyLine, message = '' } = fault ?? {};
  useEffect(() => {
    const model = editor.current?.getModel();
    if (model) markLine(model, faultyLine, message);
  }, [faultyLine, message]);

  return (
    <div className="editor">
      <div ref={container} />
    </div>
  );
}

/** The one edit that makes a model's text `text`. It spares what they begin and end with, so the cursor stays. */
function differingPart(
  model: monaco.editor.ITextModel,
  text: string,
): monaco.editor.IIdentifiedSingleEditOperation {
  const old = model.getValue();
  const most = Math.min(old.length, text.length);
  let [head, tail] = [0, 0];
  while (head < most && old[head] === text[head]) head++;
  while (head + tail < most && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
  const range = monaco.Range.fromPositions(model.getPositionAt(head), model.getPositionAt(old.length - tail));
  return { range, text: text.slice(head, text.length - tail) };
}
