import { useState } from 'react';
import { formatBytes, plural } from '../../../base/format.ts';
import { defaultLimits, type Limits } from '../../../base/limits.ts';
import { api } from '../../app/api.ts';
import { useQuery } from '../../app/use-query.ts';
import { Button } from '../../ui/button.tsx';
import { Field, Input } from '../../ui/form.tsx';
import { ErrorNotice, Loading, Notice } from '../../ui/notice.tsx';
import { toast } from '../../ui/toast.tsx';
import { useAction } from '../../ui/use-action.ts';
import { useHistory } from './store.ts';

const KiB = 1024;
const MiB = 1024 * KiB;

const FIELDS: Record<keyof Limits, { label: string; unit: number; hint: string }> = {
  historyBytes: {
    label: 'Message history, MB',
    unit: MiB,
    hint: 'Past this, the oldest messages are removed.',
  },
  lineBytes: { label: 'A relayed line, KB', unit: KiB, hint: "Summoner's own clients fail above 64." },
  backlogBytes: {
    label: "A peer's backlog, MB",
    unit: MiB,
    hint: 'A peer that falls further behind is disconnected.',
  },
  jsonDepth: { label: 'JSON nesting, levels', unit: 1, hint: 'Deeper JSON is refused.' },
  dnaBytes: { label: 'A DNA file, MB', unit: MiB, hint: 'A larger file is refused.' },
  configBytes: { label: 'A config file, MB', unit: MiB, hint: 'A larger file is refused.' },
};
const NAMES = Object.keys(FIELDS) as (keyof Limits)[];

const formOf = (limits: Limits) =>
  new Map(NAMES.map((name) => [name, String(limits[name] / FIELDS[name].unit)]));

export default function LimitsPage() {
  const { data, error } = useQuery(() => api.app.limits(), []);
  return data ? <LimitsForm limits={data} /> : error ? <ErrorNotice error={error} /> : <Loading />;
}

function LimitsForm({ limits }: { limits: Limits }) {
  const [form, setForm] = useState(() => formOf(limits));
  const { bytes, count } = useHistory();
  const amountOf = (name: keyof Limits) => Math.round(Number(form.get(name)) * FIELDS[name].unit);
  const apply = useAction(async () => {
    await api.app.setLimits(Object.fromEntries(NAMES.map((name) => [name, amountOf(name)])));
    toast('The limits are saved.');
  });
  const excess = bytes - amountOf('historyBytes');
  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        void apply.run();
      }}
    >
      <p className="muted">
        The history holds {plural(count, 'message')} in {formatBytes(bytes)}. The loom is never pruned.
      </p>
      <div className="limits">
        {NAMES.map((name) => (
          <Field key={name} label={FIELDS[name].label} hint={FIELDS[name].hint}>
            <Input
              type="number"
              required
              min={1}
              step="any"
              value={form.get(name)}
              onChange={(value) => setForm(new Map(form).set(name, value))}
            />
          </Field>
        ))}
      </div>
      {excess > 0 && (
        <Notice tone="warning">This removes the oldest {formatBytes(excess)} of messages for good.</Notice>
      )}
      <ErrorNotice error={apply.error} />
      <div className="row">
        <Button type="submit" variant="primary" busy={apply.busy}>
          Apply
        </Button>
        <Button onClick={() => setForm(formOf(defaultLimits))}>Fill in the defaults</Button>
      </div>
    </form>
  );
}
