import './transcript.css';
import { type ReactNode, useState } from 'react';
import { isRecord, type Json } from '../../../../base/json.ts';
import { printable } from '../../../../base/printable.ts';
import { Code } from '../../../ui/code.tsx';
import { Markdown } from '../../../ui/markdown.tsx';

/** Shows the start of a long text, and the rest when asked. */
function Folded(props: { text: string; lines: number; length: number; children(shown: string): ReactNode }) {
  const { lines, length, children } = props;
  const text = printable(props.text);
  const [open, setOpen] = useState(false);
  const start = text.slice(0, length).split('\n', lines).join('\n');
  if (text.length - start.length < 80) return children(text);
  return (
    <div className="loom-folded">
      {children(open ? text : `${start.toWellFormed()}…`)}
      <button type="button" className="link small" aria-expanded={open} onClick={() => setOpen(!open)}>
        {open ? 'Show less' : 'Show more'}
      </button>
    </div>
  );
}

export function Prose({ text, lines = 60 }: { text: string; lines?: number }) {
  return (
    <Folded text={text} lines={lines} length={100 * lines}>
      {(shown) => <Markdown text={shown} />}
    </Folded>
  );
}

/** The most of one value that is put in the page. */
const LONGEST = 40_000;

/** A text as it is, and any other value as JSON. */
export function ValueView({
  value,
  language,
  lines = 10,
}: {
  value: Json | undefined;
  language?: string;
  lines?: number;
}) {
  const isText = typeof value === 'string';
  const text = isText ? value || '(empty)' : jsonText(value ?? null);
  return (
    <Folded
      text={text.length > LONGEST ? `${text.slice(0, LONGEST)}…` : text}
      lines={lines}
      length={70 * lines}
    >
      {(shown) => <Code text={shown} language={isText ? language : 'json'} />}
    </Folded>
  );
}

/** As `ValueView`, but a field of several lines, such as a file, is read as text and not through JSON's escapes. */
export function FieldsView({ value }: { value: Json | undefined }) {
  const fields = Object.entries<Json>(isRecord(value) ? value : {});
  const texts = fields.filter(([, field]) => typeof field === 'string' && field.includes('\n')).slice(0, 4);
  if (texts.length === 0) return <ValueView value={value} />;
  const others = fields.filter((field) => !texts.includes(field));
  return (
    <div className="loom-fields">
      {others.length > 0 && <ValueView value={Object.fromEntries(others)} />}
      {texts.map(([name, text]) => (
        <div key={name}>
          <span className="mono muted">{name}:</span>
          <ValueView value={text} />
        </div>
      ))}
    </div>
  );
}

function jsonText(value: Json): string {
  const line = JSON.stringify(value, null, 1).replace(/\n */g, ' ');
  return line.length <= 72 ? line : JSON.stringify(value, null, 2);
}

/** Arguments are the model's own text, which may not be JSON. */
export function parsed(text: string): Json {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
