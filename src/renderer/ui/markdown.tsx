import { isValidElement, memo } from 'react';
import ReactMarkdown, { type Components } from 'react-markdown';
import remarkGfm from 'remark-gfm';
import { Code } from './code.tsx';

const plugins = [remarkGfm];

/** HTML comes out as text. An image is never fetched: its address could carry what the model was told. */
const components: Components = {
  a: ({ href = '', children }) =>
    /^https?:\/\//.test(href) ? (
      <a href={href} title={href} target="_blank" rel="noreferrer">
        {children}
      </a>
    ) : (
      children
    ),
  img: ({ alt }) => <span className="muted">[image{alt && `: ${alt}`}]</span>,
  input: ({ checked }) => (checked ? '☑' : '☐'),
  pre({ children }) {
    const code = isValidElement<{ className?: string; children?: string }>(children) ? children.props : {};
    return <Code text={code.children?.trimEnd() ?? ''} language={code.className?.replace('language-', '')} />;
  },
};

export const Markdown = memo(function Markdown({ text }: { text: string }) {
  return (
    <div className="markdown">
      <ReactMarkdown remarkPlugins={plugins} components={components}>
        {text}
      </ReactMarkdown>
    </div>
  );
});
