import { ChevronRight, Ellipsis } from 'lucide-react';
import { Fragment, useState } from 'react';
import { isExactNumber } from '../../base/exact-json.ts';
import { formatCount, plural } from '../../base/format.ts';
import { MASK } from '../../base/mask.ts';
import { isOpaque } from '../../model/messages/payload.ts';
import { IconButton } from './controls/button.tsx';
import { Menu } from './controls/menu.tsx';
import { copyText } from './transfer.ts';
import './styles/json-view.css';

export type JsonPath = (string | number)[];

interface JsonViewProps {
  value: unknown;
  /** Lets the user filter for, or against, values that have this text at this path. */
  onFilter?(path: JsonPath, text: string, exclude: boolean): void;
}

const OPEN_LEVELS = 2;
/** A container larger than this starts folded, unless it is the whole value. */
const OPEN_ITEMS = 12;
const ITEMS_AT_ONCE = 50;
const FIRST_CHARACTERS = 400;
const MORE_CHARACTERS = 20_000;

/** Any JSON value as a tree. What is deep, long or huge is folded, and drawn only when asked for. */
export function JsonView({ value, onFilter }: JsonViewProps) {
  return (
    <div className="json mono">
      {isContainer(value) && Object.keys(value).length > 0 ? (
        <Children value={value} path={[]} onFilter={onFilter} />
      ) : (
        <Node value={value} path={[]} onFilter={onFilter} />
      )}
    </div>
  );
}

type NodeProps = JsonViewProps & { path: JsonPath };

function isContainer(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !isExactNumber(value);
}

function Children({ value, path, onFilter }: NodeProps & { value: Record<string, unknown> }) {
  const [shown, setShown] = useState(ITEMS_AT_ONCE);
  const keys = Object.keys(value);
  return (
    <>
      {keys.slice(0, shown).map((key) => (
        <Node
          key={key}
          value={value[key]}
          path={[...path, Array.isArray(value) ? Number(key) : key]}
          onFilter={onFilter}
        />
      ))}
      {keys.length > shown && (
        <button type="button" className="link json-more" onClick={() => setShown(shown + ITEMS_AT_ONCE)}>
          Show more of {formatCount(keys.length - shown)}
        </button>
      )}
    </>
  );
}

function Node({ value, path, onFilter }: NodeProps) {
  const size = isContainer(value) ? Object.keys(value).length : 0;
  const [open, setOpen] = useState(path.length <= OPEN_LEVELS && size <= OPEN_ITEMS);
  const name = path.length > 0 && (
    <span className="json-key">{String(path.at(-1)).slice(0, FIRST_CHARACTERS)}: </span>
  );
  const summary = Array.isArray(value) ? `[${plural(size, 'item')}]` : `{${plural(size, 'field')}}`;
  return (
    <>
      <div className="json-line">
        {size > 0 ? (
          <button type="button" className="json-fold" aria-expanded={open} onClick={() => setOpen(!open)}>
            <ChevronRight />
            {name}
            <span className="muted">{summary}</span>
          </button>
        ) : (
          <span
            className="json-leaf"
            {...(typeof value === 'string' && isOpaque(value) && { title: value, 'data-token': true })}
          >
            {name}
            <Leaf value={value} />
          </span>
        )}
        <Actions value={value} path={path} onFilter={onFilter} />
      </div>
      {open && isContainer(value) && size > 0 && (
        <div className="json-children">
          <Children value={value} path={path} onFilter={onFilter} />
        </div>
      )}
    </>
  );
}

function textOf(value: unknown): string {
  if (typeof value !== 'object') return String(value);
  return JSON.stringify(value, (_, item) => (typeof item === 'bigint' ? String(item) : item), 2);
}

function Leaf({ value }: { value: unknown }) {
  const [shown, setShown] = useState(FIRST_CHARACTERS);
  if (typeof value !== 'string') {
    const numeric = typeof value === 'number' || typeof value === 'bigint' || isExactNumber(value);
    return <span data-type={numeric ? 'number' : 'word'}>{textOf(value)}</span>;
  }
  return (
    <>
      <span data-type="string">
        "<MaskedText text={value.slice(0, shown)} />
        {value.length > shown ? '…' : '"'}
      </span>
      {value.length > shown && (
        <button type="button" className="link json-more" onClick={() => setShown(shown + MORE_CHARACTERS)}>
          Show more of {plural(value.length, 'character')}
        </button>
      )}
    </>
  );
}

/** Text in which each masked secret stands out, so that nobody takes the mask for what was sent. */
export function MaskedText({ text }: { text: string }) {
  return text.split(MASK).map((piece, at) => (
    <Fragment key={at}>
      {at > 0 && (
        <span className="json-secret" title="A stored secret, masked here">
          {MASK}
        </span>
      )}
      {piece}
    </Fragment>
  ));
}

function pathText(path: JsonPath): string {
  const step = (key: string | number) =>
    typeof key === 'string' && /^[\p{L}_$][\p{L}\d_$]*$/u.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`;
  return path.map(step).join('').replace(/^\./, '');
}

function Actions({ value, path, onFilter }: NodeProps) {
  const filter = (exclude: boolean) => () => onFilter?.(path, textOf(value), exclude);
  const filters = onFilter !== undefined && !isContainer(value);
  return (
    <Menu
      items={[
        filters && { label: 'Show only this value', run: filter(false) },
        filters && { label: 'Hide this value', run: filter(true) },
        filters && 'separator',
        { label: 'Copy value', run: () => copyText(textOf(value)) },
        path.length > 0 && { label: 'Copy path', run: () => copyText(pathText(path)) },
      ]}
    >
      <IconButton small icon={Ellipsis} label={`Actions for ${pathText(path).slice(0, 80) || 'the value'}`} />
    </Menu>
  );
}
