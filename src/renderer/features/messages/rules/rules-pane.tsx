import { ArrowUp, Ellipsis, Pencil, Plus, Trash2 } from 'lucide-react';
import { useState } from 'react';
import { formatDuration, formatTime, plural } from '../../../../base/format.ts';
import { MASK } from '../../../../base/mask.ts';
import { previewOf } from '../../../../model/messages/payload.ts';
import type { HeldMessage, Rule, RuleAction, RulesStatus } from '../../../../model/messages/relay.ts';
import { api } from '../../../app/api.ts';
import { AgentName } from '../../../ui/agent-name.tsx';
import { Badge } from '../../../ui/controls/badge.tsx';
import { Button, IconButton } from '../../../ui/controls/button.tsx';
import { Menu } from '../../../ui/controls/menu.tsx';
import { FormDialog } from '../../../ui/dialog.tsx';
import { Loading, Notice } from '../../../ui/feedback/notice.tsx';
import { attempt } from '../../../ui/feedback/toast.tsx';
import { Field, TextArea } from '../../../ui/forms/form.tsx';
import { useForm } from '../../../ui/forms/use-form.ts';
import { draftOf, faultOf, MASK_WARNING } from '../draft.ts';
import { useRelay } from '../store.ts';
import { changeRules, editRule, saveRule } from './rule-actions.ts';

function describe(action: RuleAction): string {
  if (action.type === 'delay') return `Delay ${formatDuration(action.ms)}`;
  if (action.type === 'duplicate') return `Add ${plural(action.copies, 'copy', 'copies')}`;
  if (action.type === 'edit') return `Set ${action.field} to ${previewOf(action.value, 24)}`;
  return action.type === 'hold' ? 'Hold' : 'Drop';
}

export default function RulesPane() {
  const rules = useRelay((relay) => relay.rules);
  const joined = useRelay(
    ({ status }) => status?.state.type === 'joined' || status?.state.type === 'joining',
  );
  if (!rules) return <Loading />;
  return (
    <div className="fill">
      {joined && (
        <Notice banner tone="warning">
          Rules act at your own relay, and you are on someone else's.
        </Notice>
      )}
      {rules.full && (
        <Notice banner tone="warning">
          So much is waiting that senders are paused. Release or drop some of it.
        </Notice>
      )}
      <div className="rules">
        <RuleList {...rules} />
        <HeldList {...rules} />
      </div>
    </div>
  );
}

function RuleList({ rules, hits, misses }: RulesStatus) {
  const raise = (rule: Rule, at: number) =>
    changeRules((all) =>
      all.filter(({ id }) => id !== rule.id).toSpliced(at - 1, 0, ...all.filter(({ id }) => id === rule.id)),
    );
  const remove = (rule: Rule) => changeRules((all) => all.filter(({ id }) => id !== rule.id));
  return (
    <section className="fill" aria-label="Rules">
      <div className="row rules-heading">
        <h3 className="eyebrow grow">Rules</h3>
        <Button small icon={Plus} onClick={() => editRule()}>
          Add rule
        </Button>
      </div>
      {rules.length === 0 && (
        <p className="muted rules-hint">
          Hold, edit, drop, delay or duplicate messages on their way, to see how agents cope. The first rule
          that matches decides.
        </p>
      )}
      <ul className="scroll">
        {rules.map((rule, at) => {
          const name = `${describe(rule.action)} ${rule.filter || 'every message'}`;
          return (
            <li key={rule.id} className="list-row">
              <input
                type="checkbox"
                aria-label={name}
                checked={rule.enabled}
                onChange={() => attempt(() => saveRule(rule, () => ({ enabled: !rule.enabled })))}
              />
              <span className="grow rule-text" title={name}>
                <Badge tone={rule.enabled ? 'warning' : 'neutral'}>{describe(rule.action)}</Badge>
                <span className="truncate mono">{rule.filter || 'every message'}</span>
              </span>
              {(misses[rule.id] ?? 0) > 0 && (
                <Badge
                  tone="danger"
                  title="These matched, but had no place for the field, and passed unchanged"
                >
                  {misses[rule.id]} not set
                </Badge>
              )}
              <span className="small muted numeric">{plural(hits[rule.id] ?? 0, 'hit')}</span>
              <Menu
                items={[
                  { label: 'Edit…', icon: Pencil, run: () => editRule(rule) },
                  { label: 'Move up', icon: ArrowUp, disabled: at === 0, run: () => raise(rule, at) },
                  { label: 'Delete', icon: Trash2, danger: true, run: () => remove(rule) },
                ]}
              >
                <IconButton small icon={Ellipsis} label={`Actions for ${name}`} />
              </Menu>
            </li>
          );
        })}
      </ul>
    </section>
  );
}

function HeldList({ held, heldCount }: RulesStatus) {
  const [editing, setEditing] = useState<HeldMessage>();
  // "All" means those in the list, and none that is held while the click is on its way.
  const shownIds = heldCount === held.length ? held.map(({ id }) => id) : undefined;
  const release = (ids?: number[]) => () => api.messages.rules.release({ ids });
  const drop = (ids?: number[]) => () => api.messages.rules.drop({ ids });
  return (
    <section className="fill" aria-label="Held messages">
      <div className="row rules-heading">
        <h3 className="eyebrow grow">Held {heldCount > 0 && `(${heldCount})`}</h3>
        <Button small variant="ghost" disabled={heldCount === 0} onClick={drop(shownIds)}>
          Drop all
        </Button>
        <Button small disabled={heldCount === 0} onClick={release(shownIds)}>
          Release all
        </Button>
      </div>
      {heldCount === 0 && (
        <p className="muted rules-hint">What a rule holds waits here, for you to release, edit or drop.</p>
      )}
      <ul className="scroll">
        {held.map((message) => (
          <li key={message.id} className="held-row" title={`Held since ${formatTime(message.at)}`}>
            <span className="grow row">
              <AgentName name={message.sender} />
            </span>
            <IconButton small icon={Trash2} label="Drop" onClick={drop([message.id])} />
            <IconButton small icon={Pencil} label="Edit" onClick={() => setEditing(message)} />
            <Button small onClick={release([message.id])}>
              Release
            </Button>
            <span className="held-payload mono">{previewOf(message.content)}</span>
          </li>
        ))}
        {heldCount > held.length && <li className="muted rules-hint">and {heldCount - held.length} more</li>}
      </ul>
      {editing && <HeldDialog message={editing} onClose={() => setEditing(undefined)} />}
    </section>
  );
}

function HeldDialog({
  message: { id, sender, content },
  onClose,
}: {
  message: HeldMessage;
  onClose(): void;
}) {
  const [asSent] = useState(() => draftOf(content));
  const form = useForm(`held:${id}`, { text: asSent.text }, { secret: ['text'] });
  const { text } = form.values;
  const draft = { ...asSent, text };
  const fault = faultOf(draft);
  const release = () =>
    text === asSent.text
      ? api.messages.rules.release({ ids: [id] })
      : api.messages.rules.releaseEdited({ id, ...draft });
  return (
    <FormDialog
      title={`Held message from ${sender}`}
      verb="Release"
      disabled={fault !== undefined}
      form={form}
      action={release}
      onClose={onClose}
    >
      <Field
        label={draft.raw ? 'Line' : 'Payload'}
        error={fault}
        hint={text.includes(MASK) ? MASK_WARNING : `Peers get it as from ${sender}.`}
      >
        <TextArea className="mono" rows={8} aria-invalid={fault !== undefined} {...form.bind('text')} />
      </Field>
    </FormDialog>
  );
}
