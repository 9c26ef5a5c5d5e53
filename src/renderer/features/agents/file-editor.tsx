import { useEffect, useRef, useState } from 'react';
import { type AgentInfo, statusError } from '../../../model/agents/agent.ts';
import { api } from '../../app/api.ts';
import { useViewActive } from '../../app/navigation.ts';
import { useQuery } from '../../app/use-query.ts';
import { Button } from '../../ui/button.tsx';
import { Editor } from '../../ui/editor/index.tsx';
import { ErrorNotice, Notice } from '../../ui/notice.tsx';
import { useAction } from '../../ui/use-action.ts';
import { useOnReturn } from '../../ui/use-on-return.ts';
import { startAgents } from './actions.ts';
import { draftKey, setDraft, useFiles } from './files-store.ts';
import { ownPath } from './own-path.ts';

const languages: [RegExp, string][] = [
  [/\.[cm]?[jt]s$/, 'typescript'],
  [/\.py$/, 'python'],
  [/\.json$/, 'json'],
  [/\.md$/, 'markdown'],
];

export const languageOf = (path: string): string =>
  languages.find(([pattern]) => pattern.test(path))?.[1] ?? 'text';

interface FileEditorProps {
  agent: AgentInfo;
  path: string;
  cursor?: { line?: number };
}

/** What stopped the agent, or else its last handler error, if that was in this file. */
function faultIn({ folder, status, lastError }: AgentInfo, path: string) {
  const { message = '', where } = statusError(status) ?? lastError?.error ?? {};
  return where?.line && ownPath(folder, where.file) === path ? { line: where.line, message } : undefined;
}

export function FileEditor({ agent, path, cursor }: FileEditorProps) {
  const { name } = agent;
  const key = draftKey(agent.folder, path);
  const draft = useFiles((state) => state.drafts[key]);
  const active = useViewActive();
  const {
    data: read,
    error,
    reload,
  } = useQuery(
    (options) => api.agents.files.read({ name, path }, options),
    [name, path, active, agent.run?.id],
  );
  // What we saved stands in for the file until it has been read again.
  const [saved, setSaved] = useState<{ over: typeof read; text: string; revision: string }>();
  const disk = saved && saved.over === read ? saved : read;
  const conflict = draft && disk && draft.revision !== disk.revision;

  useOnReturn(reload);

  const save = useAction(async (overwrite?: boolean) => {
    const edited = useFiles.getState().drafts[key];
    if (!edited) return;
    const { text } = edited;
    try {
      const base = overwrite ? disk?.revision : edited.revision;
      const { revision } = await api.agents.files.write({ name, path, text, revision: base });
      const typedOn = useFiles.getState().drafts[key];
      setSaved({ over: read, text, revision });
      setDraft(key, typedOn && typedOn.text !== text ? { ...typedOn, revision } : undefined);
    } finally {
      reload();
    }
  });

  const shown = draft ?? disk;
  // The editor keeps its own text while it has the focus, so one that has fallen behind the file is replaced.
  const inEditor = useRef<string>(undefined);
  const [edition, setEdition] = useState(0);
  const shownText = shown?.text;
  useEffect(() => {
    if (inEditor.current !== undefined && inEditor.current !== shownText) setEdition((count) => count + 1);
    inEditor.current = shownText;
  }, [shownText]);

  function edit(text: string, revision: string): void {
    inEditor.current = text;
    setDraft(key, text === disk?.text ? undefined : { text, revision });
  }

  const discard = () => setDraft(key, undefined);
  return (
    <>
      <div className="toolbar">
        <span className="mono truncate">{path}</span>
        <span className="small muted grow truncate">{draft && 'Unsaved'}</span>
        {draft && (
          <Button small variant="ghost" onClick={discard}>
            Discard
          </Button>
        )}
        <Button
          small
          variant="primary"
          disabled={!draft || conflict}
          busy={save.busy}
          onClick={() => void save.run()}
        >
          Save
        </Button>
      </div>
      {agent.untrusted !== undefined && (
        <Notice
          banner
          tone="warning"
          actions={
            <Button small onClick={() => void startAgents([name])}>
              Trust…
            </Button>
          }
        >
          This came from {agent.untrusted}. None of it has run.
        </Notice>
      )}
      {conflict && !save.busy ? (
        <Notice
          banner
          tone="warning"
          actions={
            <>
              <Button small onClick={discard}>
                Load that version
              </Button>
              <Button small onClick={() => void save.run(true)}>
                Save over it
              </Button>
            </>
          }
        >
          This file has changed on disk since you began to edit it.
        </Notice>
      ) : (
        <ErrorNotice banner error={(draft && save.error) ?? error} />
      )}
      {shown && (
        <Editor
          key={edition}
          label={`Source of ${path}`}
          language={languageOf(path)}
          value={shown.text}
          cursor={cursor}
          fault={faultIn(agent, path)}
          onChange={(text) => edit(text, shown.revision)}
          onSave={() => void save.run()}
        />
      )}
    </>
  );
}
