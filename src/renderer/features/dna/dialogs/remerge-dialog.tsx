import { useMemo, useState } from 'react';
import { plural } from '../../../../base/format.ts';
import { newPlan } from '../../../../model/dna/plan.ts';
import type { RemergeChoice, RemergedFile } from '../../../../model/dna/views.ts';
import { api } from '../../../app/api.ts';
import { useQuery } from '../../../app/use-query.ts';
import { AgentName } from '../../../ui/agent-name.tsx';
import { Code } from '../../../ui/code.tsx';
import { Badge } from '../../../ui/controls/badge.tsx';
import { Button } from '../../../ui/controls/button.tsx';
import { Segmented } from '../../../ui/controls/segmented.tsx';
import { Dialog } from '../../../ui/dialog.tsx';
import { Editor } from '../../../ui/editor/index.tsx';
import { ErrorNotice, Loading, Notice } from '../../../ui/feedback/notice.tsx';
import { nextName } from '../sources.ts';
import { closeDnaDialog, openPlan } from '../store.ts';

const choices = [
  { value: 'ours', label: 'Keep mine' },
  { value: 'theirs', label: "Take the parent's" },
  { value: 'both', label: 'Keep both' },
] as const;

/** Carries the parents' changes into a saved merge, with the version they had in common as the base. */
export function RemergeDialog({ agent }: { agent: string }) {
  const [chosen, setChosen] = useState<Record<string, RemergeChoice>>({});
  const { data, error, loading } = useQuery(
    () => api.dna.remerge({ agent, choices: chosen }),
    [agent, chosen],
  );
  const left = data?.files.flatMap(({ conflicts }) => conflicts).filter(({ choice }) => !choice).length ?? 0;
  const source = data?.source;

  const footer = (
    <>
      <span className="grow muted" role="status">
        {left > 0
          ? `${plural(left, 'conflict')} left.`
          : `${agent} stays as it is; the result is saved as a new agent.`}
      </span>
      <Button onClick={closeDnaDialog}>Cancel</Button>
      <Button
        variant="primary"
        disabled={!source || loading}
        onClick={() => source && openPlan(newPlan(nextName(agent), [source.id]))}
      >
        Open in the editor
      </Button>
    </>
  );
  return (
    <Dialog title={`Re-merge ${agent}`} size="full" footer={footer} onClose={closeDnaDialog}>
      <ErrorNotice error={error} />
      {!data && !error && <Loading />}
      {data?.notes.map((note) => (
        <Notice key={note}>{note}</Notice>
      ))}
      {data?.files.map((file) => (
        <File
          key={`${file.strand}/${file.path}`}
          file={file}
          choose={(id, choice) => setChosen({ ...chosen, [id]: choice })}
        />
      ))}
    </Dialog>
  );
}

/** The first line that differs, or 0. */
function firstChange(before: string, after: string): number {
  const lines = before.split('\n');
  return after.split('\n').findIndex((line, at) => line !== lines[at]) + 1;
}

function File({ file, choose }: { file: RemergedFile; choose(id: string, choice: RemergeChoice): void }) {
  const language = file.path.endsWith('.py') ? 'python' : 'typescript';
  const cursor = useMemo(() => ({ line: firstChange(file.ours, file.merged) }), [file]);
  return (
    <section className="dna-remerged stack" aria-label={`${file.strand}/${file.path}`}>
      <h3 className="row">
        <AgentName name={file.strand} /> <code>{file.path}</code>
      </h3>
      {file.conflicts.map(({ id, base, ours, theirs, exclusive, choice }) => (
        <div key={id} className="card stack padded">
          <div className="dna-versions">
            {Object.entries({ 'In common': base, Mine: ours, "The parent's": theirs }).map(
              ([title, text]) => (
                <div key={title} className="field">
                  <span className="field-label">{title}</span>
                  <Code text={text} language={language} />
                </div>
              ),
            )}
          </div>
          <div className="row">
            <Segmented
              label="Choice"
              value={choice ?? ('' as RemergeChoice)}
              options={exclusive ? choices.slice(0, 2) : choices}
              onChange={(next) => choose(id, next)}
            />
            {!choice && <Badge tone="warning">Pick one</Badge>}
          </div>
        </div>
      ))}
      <p className="muted small">What the re-merge changes in your file:</p>
      <div className="dna-diff">
        <Editor
          label={`${file.path} after the re-merge`}
          language={language}
          original={file.ours}
          value={file.merged}
          cursor={cursor}
        />
      </div>
    </section>
  );
}
