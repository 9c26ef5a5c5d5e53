import { FolderInput } from 'lucide-react';
import { useEffect, useState } from 'react';
import { isGitUrl } from '../../../model/agents/projects.ts';
import { toast } from '../../ui/feedback/toast.tsx';
import { shell } from '../../ui/shell.ts';
import { viewedHost } from '../../ui/viewed-host.ts';
import { openAgentDialog } from './dialogs/state.ts';

/** A view that takes a drop itself, as the DNA editor does a file, has claimed the event before it gets here. */
function isForImport({ dataTransfer, defaultPrevented, target }: DragEvent): boolean {
  const offers = dataTransfer?.types.some((type) => type === 'Files' || type === 'text/uri-list') ?? false;
  const isInEditor = target instanceof Element && target.closest('input, textarea, .monaco-editor, .dialog');
  return offers && !defaultPrevented && !isInEditor;
}

function offer(dropped: DataTransfer): void {
  const [file, ...others] = dropped.files;
  if (!file) {
    const url = dropped.getData('text/uri-list').split(/\r?\n/).find(isGitUrl);
    // Nothing is fetched until the user has seen the address.
    if (url) openAgentDialog({ kind: 'import', source: url });
    return;
  }
  const path = viewedHost ? undefined : shell?.pathOf(file);
  if (!path) {
    toast('This window cannot tell where that folder is. Type its path.');
    openAgentDialog({ kind: 'import' });
  } else if (others.length > 0) toast('Drop one folder at a time, or the folder that holds them all.');
  else openAgentDialog({ kind: 'choose-import', source: path });
}

/** Offers to import a folder or a git URL that is dropped anywhere on the window. */
export function DropImport() {
  const [isOver, setOver] = useState(false);
  useEffect(() => {
    const mounted = new AbortController();
    const claim = (event: DragEvent) => {
      const claimed = isForImport(event);
      if (claimed) event.preventDefault();
      return claimed;
    };
    const { signal } = mounted;
    addEventListener('dragover', (event) => setOver(claim(event)), { signal });
    addEventListener('dragleave', () => setOver(false), { signal, capture: true });
    addEventListener('drop', () => setOver(false), { signal, capture: true });
    addEventListener('drop', (event) => claim(event) && event.dataTransfer && offer(event.dataTransfer), {
      signal,
    });
    return () => mounted.abort();
  }, []);
  return (
    isOver && (
      <div className="agents-drop">
        <p className="row">
          <FolderInput />
          Drop a project to import it
        </p>
      </div>
    )
  );
}
