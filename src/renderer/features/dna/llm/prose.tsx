import { diffWordsWithSpace } from 'diff';
import { useMemo } from 'react';
import { splitAtPlaceholders } from '../../../../model/dna/placeholders.ts';

interface ProseProps {
  text: string;
  placeholders: string[];
}

/** A prompt's text, with the parts that the code fills in marked. */
export function Marked({ text, placeholders }: ProseProps) {
  return splitAtPlaceholders(text, placeholders).map((piece, at) =>
    at % 2 === 1 ? (
      <mark key={at} className="dna-placeholder">
        {piece}
      </mark>
    ) : (
      piece
    ),
  );
}

interface ProseEditorProps extends ProseProps {
  label: string;
  hint?: string;
  /** Without this the text is read-only. */
  onChange?(text: string): void;
}

/** A text area cannot mark its own text, so the marks are drawn on a copy that lies exactly under it. */
export function ProseEditor({ label, hint, text, placeholders, onChange }: ProseEditorProps) {
  return (
    <div className="dna-prose-editor scroll">
      <div className="dna-prose" aria-hidden="true">
        <Marked text={`${text}\n`} placeholders={placeholders} />
      </div>
      <textarea
        className="dna-prose"
        aria-label={label}
        placeholder={hint}
        spellCheck={false}
        readOnly={!onChange}
        value={text}
        onChange={(event) => onChange?.(event.target.value)}
      />
    </div>
  );
}

/** Comparing two long texts that share little takes seconds. Past this they are shown as one replacing the other. */
const DIFF_MS = 200;

export function WordDiff({ before, after }: { before: string; after: string }) {
  const parts = useMemo(() => diffWordsWithSpace(before, after, { timeout: DIFF_MS }), [before, after]);
  if (!parts) {
    return (
      <>
        <del>{before}</del>
        <ins>{after}</ins>
      </>
    );
  }
  return parts.map(({ added, removed, value }, at) => {
    if (added) return <ins key={at}>{value}</ins>;
    return removed ? <del key={at}>{value}</del> : value;
  });
}
