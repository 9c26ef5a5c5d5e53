import { type ReactNode, useImperativeHandle, useLayoutEffect, useRef, useState } from 'react';
import type { ErrorInfo } from '../../../../base/errors.ts';
import { type AgentInfo, statusError } from '../../../../model/agents/agent.ts';
import { api } from '../../../app/api.ts';
import { useStoredValue } from '../../../app/use-query.ts';
import { Button } from '../../../ui/controls/button.tsx';
import { Editor } from '../../../ui/editor/index.tsx';
import { ErrorNotice, Notice } from '../../../ui/feedback/notice.tsx';
import { ChangedElsewhere } from '../../../ui/forms/changed-elsewhere.tsx';
import { useAction } from '../../../ui/forms/use-action.ts';
import { useForm } from '../../../ui/forms/use-form.ts';
import { startAgents } from '../actions.ts';
import { ownPath } from './own-path.ts';
import { fileFormKey, shownFile } from './store.ts';

const languages: [RegExp, string][] = [
  [/\.[cm]?[jt]s$/, 'typescript'],
  [/\.py$/, 'python'],
  [/\.json$/, 'json'],
  [/\.md$/, 'markdown'],
];

export const editorLanguageOf = (path: string): string =>
  languages.find(([pattern]) => pattern.test(path))?.[1] ?? 'text';

interface FileEditorProps {
  agent: AgentInfo;
  path: string;
  cursor?: { line?: number };
  /** More buttons for the toolbar. */
  actions?: ReactNode;
}

/** What stopped the agent, or else its last handler error, if that was in this file. */
function faultIn({ folder, root = folder, status, problem, lastError }: AgentInfo, path: string) {
  const { message = '', where } = statusError(status) ?? problem ?? lastError?.error ?? {};
  return where?.line && ownPath(root, where.file) === path ? { line: where.line, message } : undefined;
}

export function FileEditor(props: FileEditorProps) {
  const {
    agent: { name },
    path,
  } = props;
  const { data, error, reload } = useStoredValue(
    (options) => api.agents.files.read({ name, path }, options),
    [name, path],
  );
  return (data || error) && <FileForm {...props} disk={data} error={error} reload={reload} />;
}

interface FileFormProps extends FileEditorProps {
  /** Undefined when the file cannot be read. Unsaved edits are still shown then. */
  disk?: { text: string; revision: string };
  error?: ErrorInfo;
  reload(): Promise<void>;
}

function FileForm({ agent, path, cursor, actions, disk, error, reload }: FileFormProps) {
  const { name } = agent;
  const revision = disk?.revision ?? 'unreadable';
  const form = useForm(fileFormKey(agent, path), { text: disk?.text ?? '' }, { revision });
  const { text } = form.values;
  const [comparing, setComparing] = useState(false);
  if (comparing && form.conflicts.length === 0) setComparing(false);
  const canSave = form.dirty && form.conflicts.length === 0;
  const save = useAction(
    () =>
      canSave && form.submit(() => api.agents.files.write({ name, path, text, revision }).finally(reload)),
  );

  // The editor keeps its own text while it has the focus, so one that has fallen behind the form is replaced.
  const inEditor = useRef(text);
  const [edition, setEdition] = useState(0);
  useLayoutEffect(() => {
    if (inEditor.current !== text) setEdition((count) => count + 1);
    inEditor.current = text;
  }, [text]);

  function edit(typed: string): void {
    inEditor.current = typed;
    form.set({ text: typed });
  }

  // The commands reach the editor in view through this.
  useImperativeHandle(shownFile, () => ({ save: save.run }));

  return (
    <>
      <div className="toolbar">
        <span className="mono truncate">{path}</span>
        <span className="small muted grow truncate">{form.dirty && 'Unsaved'}</span>
        {form.dirty && (
          <Button small variant="ghost" onClick={form.discard}>
            Discard
          </Button>
        )}
        <Button small variant="primary" disabled={!canSave} busy={save.busy} onClick={() => save.run()}>
          Save
        </Button>
        {actions}
      </div>
      {agent.untrusted !== undefined && (
        <Notice
          banner
          tone="warning"
          actions={
            <Button small onClick={() => startAgents([name])}>
              Trust…
            </Button>
          }
        >
          This came from {agent.untrusted}. None of it has run.
        </Notice>
      )}
      {!save.busy && (
        <ChangedElsewhere
          banner
          form={form}
          subject="This file"
          compare={
            <Button small pressed={comparing} onClick={() => setComparing(!comparing)}>
              Compare
            </Button>
          }
        />
      )}
      <ErrorNotice banner error={(canSave && save.error?.code !== 'file_changed' && save.error) || error} />
      {(disk || form.dirty) && (
        <Editor
          key={edition}
          label={`Source of ${path}`}
          language={editorLanguageOf(path)}
          value={text}
          original={comparing ? (disk?.text ?? '') : undefined}
          cursor={cursor}
          fault={faultIn(agent, path)}
          onChange={edit}
        />
      )}
    </>
  );
}
