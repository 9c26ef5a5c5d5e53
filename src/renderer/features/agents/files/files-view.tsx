import { FileCode, FilePlus2, FileText, Folder, Pencil, Trash2 } from 'lucide-react';
import { type AgentFile, type AgentInfo, entryFiles } from '../../../../model/agents/agent.ts';
import { api } from '../../../app/api.ts';
import { focusAgent, useNavigation } from '../../../app/navigation.ts';
import { useStoredValue } from '../../../app/use-query.ts';
import { useAgents } from '../../../shared/agents.ts';
import { Button, IconButton } from '../../../ui/controls/button.tsx';
import { EmptyState, ErrorNotice } from '../../../ui/feedback/notice.tsx';
import { Select } from '../../../ui/forms/form.tsx';
import { useUnsentEdits } from '../../../ui/forms/unsent.ts';
import { Split } from '../../../ui/split.tsx';
import { openAgentDialog, useAgentDialog } from '../dialogs/state.ts';
import { editorLanguageOf, FileEditor } from './file-editor.tsx';
import { fileFormKey, pickFile, useOpenFiles } from './store.ts';

export default function FilesView() {
  const agents = useAgents((state) => state.agents);
  const wanted = useNavigation((place) => place.agent);
  const agent = agents.find(({ name }) => name === wanted) ?? agents[0];
  if (agent)
    return (
      <AgentFiles
        key={fileFormKey(agent, '')}
        agent={agent}
        names={[...new Set(agents.map((each) => each.agent))]}
      />
    );
  return (
    <EmptyState
      icon={FileCode}
      title="No files to edit"
      actions={
        <Button variant="primary" onClick={() => openAgentDialog({ kind: 'new' })}>
          New agent…
        </Button>
      }
    >
      An agent's source opens here. Saving it reloads the agent.
    </EmptyState>
  );
}

function AgentFiles({ agent, names }: { agent: AgentInfo; names: string[] }) {
  const name = agent.agent;
  const open = useOpenFiles((files) => files[name]);
  const dialog = useAgentDialog((state) => state.open);
  const { data, error } = useStoredValue(
    (options) => api.agents.files.list({ name, emptyFolders: true }, options),
    [name, open, dialog],
  );
  const files = data?.toSorted(byPlace) ?? [];
  const path =
    open?.path ??
    [agent.entry?.replace(/:.*/, ''), ...Object.keys(entryFiles), 'pyproject.toml', 'package.json'].find(
      (entry) => files.some((file) => file.path === entry),
    ) ??
    files[0]?.path;
  const addFile = () => openAgentDialog({ kind: 'new-file', name });

  const list = (
    <>
      <div className="toolbar">
        <Select className="grow" aria-label="Agent" value={name} options={names} onChange={focusAgent} />
        <IconButton icon={FilePlus2} label="New file" onClick={addFile} />
      </div>
      <nav className="agents-files scroll" aria-label="Files of the agent">
        <ErrorNotice error={error} />
        {files.map((file) => {
          const Icon = file.path.endsWith('/')
            ? Folder
            : editorLanguageOf(file.path) === 'text'
              ? FileText
              : FileCode;
          const cut = file.path.slice(0, -1).lastIndexOf('/') + 1;
          return (
            <button
              key={file.path}
              type="button"
              className="list-row"
              title={file.path}
              aria-current={file.path === path}
              onClick={() => pickFile(name, file.path)}
            >
              <Icon className="muted" />
              <span className="grow truncate">
                {file.path.slice(cut)}{' '}
                <span className="small muted">{file.path.slice(0, Math.max(0, cut - 1))}</span>
              </span>
              <UnsavedMark formKey={fileFormKey(agent, file.path)} />
            </button>
          );
        })}
      </nav>
    </>
  );
  return (
    <Split id="files" side="left" size={190} pane={list}>
      {path?.endsWith('/') ? (
        <EmptyState
          icon={Folder}
          title={`The folder ${path}`}
          actions={
            <>
              <Button onClick={() => openAgentDialog({ kind: 'new-file', name, folder: path })}>
                New file in it…
              </Button>
              <FileActions name={name} path={path} />
            </>
          }
        />
      ) : (
        path !== undefined && (
          <FileEditor
            key={path}
            agent={agent}
            path={path}
            cursor={open}
            actions={<FileActions name={name} path={path} />}
          />
        )
      )}
      {path === undefined && data && (
        <EmptyState
          icon={FileCode}
          title="This folder is empty"
          actions={<Button onClick={addFile}>New file…</Button>}
        >
          An agent starts from agent.ts or agent.py.
        </EmptyState>
      )}
    </Split>
  );
}

function FileActions(file: { name: string; path: string }) {
  return (
    <>
      <IconButton
        icon={Pencil}
        label="Rename…"
        onClick={() => openAgentDialog({ kind: 'rename-file', ...file })}
      />
      <IconButton
        icon={Trash2}
        label="Delete…"
        onClick={() => openAgentDialog({ kind: 'delete-file', ...file })}
      />
    </>
  );
}

function UnsavedMark({ formKey }: { formKey: string }) {
  return (
    'text' in useUnsentEdits(formKey) && <span className="agents-unsaved" role="img" aria-label="unsaved" />
  );
}

/** The folder's own files first, then each subfolder's. */
function byPlace(a: AgentFile, b: AgentFile): number {
  return Number(a.path.includes('/')) - Number(b.path.includes('/')) || a.path.localeCompare(b.path);
}
