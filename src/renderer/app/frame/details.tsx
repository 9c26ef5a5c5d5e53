import { X } from 'lucide-react';
import { IconButton } from '../../ui/controls/button.tsx';
import { Boundary } from '../../ui/feedback/boundary.tsx';
import { contributionsTo } from '../features.ts';
import { select, useNavigation } from '../navigation.ts';

const sections = contributionsTo('details');

export function Details() {
  const selection = useNavigation((place) => place.selection);
  if (!selection) return null;
  return (
    <aside className="details" aria-label="Details">
      <div className="toolbar">
        <h2 className="eyebrow grow">{selection.kind}</h2>
        <IconButton icon={X} label="Close details" shortcut="Escape" onClick={() => select(undefined)} />
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <div className="scroll" key={JSON.stringify(selection)} tabIndex={0}>
        {sections.map(({ component: Section }, at) => (
          <Boundary key={at}>
            <Section selection={selection} />
          </Boundary>
        ))}
      </div>
    </aside>
  );
}
