import { FileJson, FilePlus2, GitMerge, Merge, Trash2, X } from 'lucide-react';
import type { ErrorInfo } from '../../../base/errors.ts';
import { formatDate, plural } from '../../../base/format.ts';
import { isOutOfReach } from '../../../model/cluster.ts';
import type { MergeDraft } from '../../../model/dna/views.ts';
import { api } from '../../app/api.ts';
import { runCommand } from '../../app/commands.ts';
import { useViewActive } from '../../app/navigation.ts';
import { useStoredValue } from '../../app/use-query.ts';
import { Button, IconButton } from '../../ui/controls/button.tsx';
import { ErrorNotice } from '../../ui/feedback/notice.tsx';
import { toast } from '../../ui/feedback/toast.tsx';
import { useAction } from '../../ui/forms/use-action.ts';
import { useAgentPicker } from './agent-picker.tsx';
import { EvolutionList } from './evolve/evolution-list.tsx';
import { mergeAgent, pickDnaFiles } from './sources.ts';
import { deleteDraft, openDnaDialog, openDraft } from './store.ts';

export function Start({ drafts, draftsError }: { drafts: MergeDraft[]; draftsError?: ErrorInfo }) {
  const { control, picked } = useAgentPicker();
  const open = useAction((work: () => Promise<void>) => work());
  return (
    <div className="scroll">
      <div className="dna-start">
        <header>
          <h2>Edit or merge agents</h2>
          <p className="muted">
            Pick one agent to change its prompt, model, tools or handlers. Pick several, in any language or
            framework, to merge them. Nothing is written until you save.
          </p>
        </header>
        {control || <p>This workspace has no agent with source yet.</p>}
        <div className="dna-start-actions row">
          {control ? (
            <Button
              variant="primary"
              icon={Merge}
              busy={open.busy}
              disabled={picked.length === 0}
              onClick={() => open.run(() => mergeAgent(...picked))}
            >
              {picked.length === 1 ? `Edit ${picked[0]}` : `Merge ${picked.length || ''} agents`}
            </Button>
          ) : (
            <Button variant="primary" icon={FilePlus2} onClick={() => runCommand('agents.new')}>
              New agent…
            </Button>
          )}
          <Button icon={FileJson} onClick={() => open.run(pickDnaFiles)}>
            Open a DNA file…
          </Button>
        </div>
        <ErrorNotice error={open.error} />
        <StaleMerges />
        <Drafts drafts={drafts} error={draftsError} />
        <EvolutionList />
      </div>
    </div>
  );
}

/** Why a list is missing. A host that is out of reach has its own banner. */
function ListError({ error }: { error?: ErrorInfo }) {
  return error && !isOutOfReach(error) && <ErrorNotice error={error} />;
}

function StaleMerges() {
  const active = useViewActive();
  const {
    data: stale = [],
    error,
    reload,
  } = useStoredValue(async () => (active ? api.dna.staleMerges() : []), []);
  if (stale.length === 0) return <ListError error={error} />;
  return (
    <section className="stack" aria-label="Changed parents">
      <h3 className="eyebrow">Changed parents</h3>
      <ul className="dna-list card">
        {stale.map(({ agent, parents, digest }) => (
          <li key={agent} className="row">
            <span className="grow">
              <b>{agent}</b> <span className="muted">was merged before {parents.join(' and ')} changed.</span>
            </span>
            <Button small icon={GitMerge} onClick={() => openDnaDialog({ type: 'remerge', agent })}>
              Re-merge…
            </Button>
            <IconButton
              small
              icon={X}
              label={`Leave ${agent} as it is`}
              onClick={() => api.dna.dismissStale({ agent, digest }).then(reload)}
            />
          </li>
        ))}
      </ul>
    </section>
  );
}

function Drafts({ drafts, error }: { drafts: MergeDraft[]; error?: ErrorInfo }) {
  if (drafts.length === 0) return <ListError error={error} />;
  return (
    <section className="stack" aria-label="Drafts">
      <h3 className="eyebrow">Drafts</h3>
      <ul className="dna-list card">
        {drafts.map((draft) => {
          const { id, plan, savedAt } = draft;
          async function discard(): Promise<void> {
            await deleteDraft({ id });
            toast(`Discarded the draft ${plan.name}.`, {
              label: 'Undo',
              run: () => api.dna.saveDraft({ id, plan }),
            });
          }
          return (
            <li key={id} className="row">
              <span className="grow truncate">
                <b>{plan.name}</b>{' '}
                <span className="muted">
                  {plural(plan.sources.length, 'parent')} · {formatDate(savedAt)}
                </span>
              </span>
              <Button small onClick={() => openDraft(draft)}>
                Continue
              </Button>
              <IconButton small icon={Trash2} label={`Discard ${plan.name}`} onClick={discard} />
            </li>
          );
        })}
      </ul>
    </section>
  );
}
