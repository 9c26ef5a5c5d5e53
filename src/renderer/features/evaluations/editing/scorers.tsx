import { Plus, Trash2 } from 'lucide-react';
import { ConclaveError } from '../../../../base/errors.ts';
import { asText, type EvaluationSettings } from '../../../../model/evaluation/definition.ts';
import type { EvaluationOutline, ListedEvaluation } from '../../../../model/evaluation/views.ts';
import { api } from '../../../app/api.ts';
import { useAgents } from '../../../shared/agents.ts';
import { Button, IconButton } from '../../../ui/controls/button.tsx';
import { Menu } from '../../../ui/controls/menu.tsx';
import { ErrorNotice } from '../../../ui/feedback/notice.tsx';
import { ChangedElsewhere } from '../../../ui/forms/changed-elsewhere.tsx';
import { Checkbox, Field, Input, Select, TextArea } from '../../../ui/forms/form.tsx';
import { numberOf } from '../../../ui/forms/numbers.ts';
import { submitWith } from '../../../ui/forms/submit.ts';
import { useAction } from '../../../ui/forms/use-action.ts';
import { useForm } from '../../../ui/forms/use-form.ts';
import { AgentField } from '../dialogs/fields.tsx';
import { type ScorerFields, scorerKinds, scorerOf, scorerOptions } from './scorer-fields.ts';

const fieldsOf = ({ scorers, agent, group = '', description = '', threshold }: EvaluationSettings) => ({
  scorers: scorers as ScorerFields[],
  agent,
  group,
  description,
  threshold: threshold === undefined ? '' : String(Number((threshold * 100).toPrecision(12))),
});

function settingsOf({ scorers, threshold, ...texts }: Partial<ReturnType<typeof fieldsOf>>) {
  const percent = numberOf(threshold ?? '', 'The pass mark');
  if (percent !== undefined && (percent < 0 || percent > 100))
    throw new ConclaveError('bad_option', 'The pass mark is from 0 to 100.');
  const given = Object.entries({
    ...texts,
    ...(scorers && { scorers: scorers.map((each, at) => scorerOf(each, at + 1)) }),
    ...(threshold !== undefined && {
      threshold: percent === undefined ? '' : Number((percent / 100).toPrecision(12)),
    }),
  });
  return {
    changes: Object.fromEntries(given.filter(([, value]) => value !== '')),
    unset: given.filter(([, value]) => value === '').map(([key]) => key as keyof EvaluationSettings),
  };
}

interface ScorersProps {
  evaluation: ListedEvaluation;
  outline: EvaluationOutline;
  /** Reads the evaluation again. */
  reload(): Promise<void>;
}

/** The form for an evaluation's scorers, and for whom they score. */
export function Scorers({ evaluation: { name, file }, outline, reload }: ScorersProps) {
  const form = useForm(`evaluation:${name}`, fieldsOf(outline.settings), {
    async reread() {
      const now = (await api.evaluations.list()).find((each) => each.name === name)?.outline ?? outline;
      return fieldsOf(now.settings);
    },
  });
  const { scorers, group } = form.values;
  const groups = useAgents((state) => state.groups).map((each) => each.name);
  const saving = useAction(() =>
    form.submit(async () => {
      await api.evaluations.editSettings({ name, ...settingsOf(form.changes) });
      await reload();
    }),
  );
  const kinds = scorerOptions.map(({ value: type, label }) => ({
    label,
    run: () => form.set({ scorers: [...scorers, { type }] }),
  }));
  return (
    <form className="fill" aria-label="Scorers" onSubmit={submitWith(saving.run)}>
      <ChangedElsewhere banner form={form} subject={file} />
      <div className="scroll">
        <div className="stack padded eval-form">
          <div className="row">
            <p className="grow muted">A case passes when every scorer passes it.</p>
            <Menu items={kinds}>
              <Button icon={Plus}>Add a scorer</Button>
            </Menu>
          </div>
          {scorers.map((scorer, at) => (
            <ScorerCard
              key={at}
              scorer={scorer}
              place={at + 1}
              onChange={(next) => form.set({ scorers: scorers.with(at, next) })}
              onRemove={
                scorers.length > 1 ? () => form.set({ scorers: scorers.toSpliced(at, 1) }) : undefined
              }
            />
          ))}
          <h3>The evaluation</h3>
          <div className="row">
            <AgentField {...form.bind('agent')} />
            <Field label="Group that runs beside it" hint="For an agent that asks others.">
              <Select
                {...form.bind('group')}
                options={[{ value: '', label: 'None' }, ...new Set([...groups, group].filter(Boolean))]}
              />
            </Field>
            <Field label="Pass mark, %" hint="The least score of a good run.">
              <Input inputMode="decimal" placeholder="None" {...form.bind('threshold')} />
            </Field>
          </div>
          <Field label="Description">
            <Input {...form.bind('description')} />
          </Field>
        </div>
      </div>
      <ErrorNotice banner error={saving.error} />
      <footer className="dialog-footer">
        <span className="grow truncate small muted mono">{file}</span>
        <Button disabled={!form.dirty} onClick={form.discard}>
          Discard
        </Button>
        <Button
          type="submit"
          variant="primary"
          busy={saving.busy}
          disabled={!form.dirty || form.conflicts.length > 0}
        >
          Save
        </Button>
      </footer>
    </form>
  );
}

interface ScorerCardProps {
  scorer: ScorerFields;
  place: number;
  onChange(scorer: ScorerFields): void;
  /** The last scorer cannot be removed. */
  onRemove?(): void;
}

function ScorerCard({ scorer, place, onChange, onRemove }: ScorerCardProps) {
  const { hint, settings } = scorerKinds[scorer.type];
  const set = (key: string) => (value: unknown) => onChange({ ...scorer, [key]: value });
  const flags = settings.filter(({ kind }) => kind === 'flag');
  return (
    <fieldset className="card stack eval-scorer" aria-label={`Scorer ${place}`}>
      <div className="row">
        <Select
          aria-label="Kind of scorer"
          value={scorer.type}
          options={scorerOptions}
          onChange={set('type')}
        />
        <span className="grow small muted">{hint}</span>
        <IconButton icon={Trash2} label={`Remove scorer ${place}`} disabled={!onRemove} onClick={onRemove} />
      </div>
      <div className="eval-settings">
        {settings
          .filter((setting) => !flags.includes(setting))
          .map(({ key, label, placeholder, long }) => {
            const control = { value: asText(scorer[key]), placeholder, onChange: set(key) };
            return (
              <Field key={key} label={label}>
                {long ? <TextArea rows={3} {...control} /> : <Input {...control} />}
              </Field>
            );
          })}
      </div>
      {flags.length > 0 && (
        <div className="eval-flags small">
          {flags.map(({ key, label }) => (
            <Checkbox key={key} label={label} checked={scorer[key] === true} onChange={set(key)} />
          ))}
        </div>
      )}
    </fieldset>
  );
}
