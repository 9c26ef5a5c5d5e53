import { Search } from 'lucide-react';
import { type ReactNode, useEffect } from 'react';
import icon from '../../../../resources/icon.svg';
import { shortcutText } from '../../ui/controls/shortcut.tsx';
import { api } from '../api.ts';
import { CommandButton } from '../command-button.tsx';
import { openFrameDialog, useOpenRegions } from '../layout.ts';
import { showView, useNavigation } from '../navigation.ts';
import { useQuery } from '../use-query.ts';
import { viewSummaries } from '../view-summaries.ts';
import { featureViews } from './views.tsx';

export function TitleBar({ children }: { children: ReactNode }) {
  const current = useNavigation(({ view }) => view);
  const canGoBack = useNavigation(({ back }) => back.length > 0);
  const canGoForward = useNavigation(({ forward }) => forward.length > 0);
  const open = useOpenRegions();
  const workspace = useQuery(() => api.app.info(), []).data?.workspace;
  const name = workspace?.split(/[\\/]/).at(-1);
  useEffect(() => {
    if (name) document.title = `${name} – Conclave`;
  }, [name]);

  return (
    <header className="title-bar">
      <h1 className="brand" title={workspace}>
        <img src={icon} alt="Conclave" />
        <span className="truncate">{name}</span>
      </h1>
      <CommandButton id="back" disabled={!canGoBack} />
      <CommandButton id="forward" disabled={!canGoForward} />
      <nav className="view-tabs" aria-label="Views">
        {featureViews
          .filter(({ id, transient }) => !transient || id === current)
          .map(({ id, title, icon: Icon, transient }) => (
            <button
              key={id}
              type="button"
              aria-label={title}
              title={viewSummaries[id]}
              aria-current={id === current && 'page'}
              data-transient={transient}
              onClick={() => showView(id)}
            >
              <Icon />
              <span>{title}</span>
            </button>
          ))}
      </nav>
      <span className="grow" />
      {children}
      <button
        type="button"
        className="palette-button"
        aria-label="Search commands"
        onClick={() => openFrameDialog('palette')}
      >
        <Search />
        <span className="grow">Search</span>
        <span className="palette-keys" data-keys={shortcutText('Mod+K')} />
      </button>
      <CommandButton id="sidebar" pressed={open.sidebar} />
      <CommandButton id="drawer" pressed={open.drawer} />
      <CommandButton id="details" pressed={open.details} />
      <CommandButton id="settings" />
    </header>
  );
}
