import { toJsxRuntime } from 'hast-util-to-jsx-runtime';
import bash from 'highlight.js/lib/languages/bash';
import diff from 'highlight.js/lib/languages/diff';
import json from 'highlight.js/lib/languages/json';
import python from 'highlight.js/lib/languages/python';
import typescript from 'highlight.js/lib/languages/typescript';
import { createLowlight } from 'lowlight';
import { memo } from 'react';
import { Fragment, jsx, jsxs } from 'react/jsx-runtime';

const highlighter = createLowlight({ bash, diff, json, python, typescript });
highlighter.registerAlias({ typescript: ['javascript', 'js'] });

/** Colouring more than this would stall the window. */
const MOST_HIGHLIGHTED = 20_000;

/** Read-only code, highlighted without loading the editor. */
export const Code = memo(function Code({ text, language = '' }: { text: string; language?: string }) {
  const highlights = text.length <= MOST_HIGHLIGHTED && highlighter.registered(language);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <pre className="code" tabIndex={0}>
      {highlights ? toJsxRuntime(highlighter.highlight(language, text), { Fragment, jsx, jsxs }) : text}
    </pre>
  );
});
