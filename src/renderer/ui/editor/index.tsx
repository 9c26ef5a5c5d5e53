import { lazy } from 'react';
import { Boundary } from '../feedback/boundary.tsx';
import type { EditorProps } from './monaco-editor.tsx';

const MonacoEditor = lazy(() => import('./monaco-editor.tsx'));

/** Monaco, loaded on first use. It fills a flex column. */
export function Editor(props: EditorProps) {
  return (
    <Boundary>
      <MonacoEditor {...props} />
    </Boundary>
  );
}
