import { formatBytes, plural } from '../../../base/format.ts';
import { defaultLimits, type Limits } from '../../../base/limits.ts';
import { api } from '../../app/api.ts';
import { useStoredValue } from '../../app/use-query.ts';
import { Button } from '../../ui/controls/button.tsx';
import { Notice, Pending } from '../../ui/feedback/notice.tsx';
import { toast } from '../../ui/feedback/toast.tsx';
import { ApplyRow } from '../../ui/forms/apply-row.tsx';
import { Field, Input } from '../../ui/forms/form.tsx';
import { submitWith } from '../../ui/forms/submit.ts';
import { useAction } from '../../ui/forms/use-action.ts';
import { useForm } from '../../ui/forms/use-form.ts';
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

const fieldsOf = (limits: Limits) =>
  Object.fromEntries(NAMES.map((name) => [name, String(limits[name] / FIELDS[name].unit)])) as Record<
    keyof Limits,
    string
  >;

export default function LimitsPage() {
  const { data, error, reload } = useStoredValue(() => api.app.limits(), []);
  return data ? <LimitsForm limits={data} reload={reload} /> : <Pending error={error} />;
}

function LimitsForm({ limits, reload }: { limits: Limits; reload(): Promise<void> }) {
  const form = useForm('limits', fieldsOf(limits), { reread: async () => fieldsOf(await api.app.limits()) });
  const { bytes, count } = useHistory();
  const amountOf = (name: keyof Limits) => Math.round(Number(form.values[name]) * FIELDS[name].unit);
  const apply = useAction(async () => {
    const edited = NAMES.filter((name) => name in form.changes).map((name) => [name, amountOf(name)]);
    await form.submit(async () =>
      api.app.setLimits({ ...(await api.app.limits()), ...Object.fromEntries(edited) }).finally(reload),
    );
    toast('The limits are saved.');
  });
  const excess = bytes - amountOf('historyBytes');
  return (
    <form className="stack" onSubmit={submitWith(apply.run)}>
      <p className="muted">
        The history holds {plural(count, 'message')} in {formatBytes(bytes)}. The loom is never pruned.
      </p>
      <div className="limits">
        {NAMES.map((name) => (
          <Field key={name} label={FIELDS[name].label} hint={FIELDS[name].hint}>
            <Input type="number" required min={1} step="any" {...form.bind(name)} />
          </Field>
        ))}
      </div>
      {excess > 0 && (
        <Notice tone="warning">This removes the oldest {formatBytes(excess)} of messages for good.</Notice>
      )}
      <ApplyRow
        form={form}
        apply={apply}
        subject="A limit that you edited"
        actions={<Button onClick={() => form.set(fieldsOf(defaultLimits))}>Fill in the defaults</Button>}
      />
    </form>
  );
}
