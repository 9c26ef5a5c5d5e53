import { Shortcut } from '../../ui/controls/shortcut.tsx';
import { Dialog } from '../../ui/dialog.tsx';
import { allCommands } from '../commands.ts';
import { openFrameDialog } from '../layout.ts';

const inLists = [
  { group: 'Lists and trees', title: 'Previous row', shortcut: 'ArrowUp' },
  { group: 'Lists and trees', title: 'Next row', shortcut: 'ArrowDown' },
  { group: 'Lists and trees', title: 'Fold, or go to the parent', shortcut: 'ArrowLeft' },
  { group: 'Lists and trees', title: 'Unfold, or go to the child', shortcut: 'ArrowRight' },
  { group: 'Lists and trees', title: 'Open details', shortcut: 'Enter' },
];

export function KeysDialog() {
  const bound = [...allCommands(), ...inLists].filter(({ shortcut }) => shortcut);
  return (
    <Dialog title="Keyboard shortcuts" size="large" onClose={() => openFrameDialog(undefined)}>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <div className="keys" tabIndex={0}>
        {[...Map.groupBy(bound, ({ group }) => group)].map(([group, commands]) => (
          <section key={group}>
            <h3 className="eyebrow">{group}</h3>
            {commands.map(({ title, shortcut = '' }) => (
              <div key={title} className="row">
                <span className="grow">{title}</span>
                <Shortcut keys={shortcut} />
              </div>
            ))}
          </section>
        ))}
      </div>
    </Dialog>
  );
}
