import './evolve.css';
import { Plus, ShieldCheck, Sprout } from 'lucide-react';
import { useState } from 'react';
import type { MergePlan } from '../../../../model/dna/plan.ts';
import { type Alternative, EvolutionRequest } from '../../../../model/evolve/evolution.ts';
import { api } from '../../../app/api.ts';
import { runCommand } from '../../../app/commands.ts';
import { useQuery } from '../../../app/use-query.ts';
import { Button } from '../../../ui/controls/button.tsx';
import { Dialog } from '../../../ui/dialog.tsx';
import { EmptyState, ErrorNotice, Loading, Notice } from '../../../ui/feedback/notice.tsx';
import { Checkbox, Field, Input, Select } from '../../../ui/forms/form.tsx';
import { readNumber } from '../../../ui/forms/numbers.ts';
import { useAction } from '../../../ui/forms/use-action.ts';
import { useForm } from '../../../ui/forms/use-form.ts';
import { closeDnaDialog, useEditor } from '../store.ts';
import { GeneChoices } from './gene-choices.tsx';
import { showEvolution } from './store.ts';

const blank = {
  evaluation: '',
  cases: '200',
  dollars: '',
  seed: '0',
  vary: {} as Record<string, boolean>,
  alternatives: [] as Alternative[],
  proposes: false,
  provider: '',
};

const FIELD_FAULTS: Record<string, string> = {
  budget: 'Set a budget: a whole number of case runs up to 100,000, an amount in dollars, or both.',
  seed: 'The seed is a whole number, such as 0.',
  alternatives: 'There may be 100 alternatives, of up to 100,000 characters each.',
};

export function EvolveDialog({ plan }: { plan: MergePlan }) {
  const listed = useQuery((options) => api.evaluations.list(undefined, options), []);
  const parents = useEditor(({ preview }) => preview?.sources)?.map(({ name }) => name) ?? [];
  const names = (listed.data ?? []).map(({ name }) => name);
  const likeliest =
    listed.data?.find(({ outline }) => parents.includes(outline?.settings.agent ?? ''))?.name ?? names[0];
  if (likeliest !== undefined) return <EvolveForm plan={plan} evaluations={names} likeliest={likeliest} />;
  function create(): void {
    closeDnaDialog();
    void runCommand('evaluations.new');
  }
  return (
    <Dialog title="Evolve" error={listed.error} onClose={closeDnaDialog}>
      {listed.loading && <Loading />}
      {listed.data && (
        <EmptyState
          icon={Sprout}
          title="First say what is better"
          actions={
            <Button variant="primary" icon={Plus} onClick={create}>
              New evaluation…
            </Button>
          }
        >
          Evolve tries children of these parents on the cases of an evaluation, and this workspace has none
          yet.
        </EmptyState>
      )}
    </Dialog>
  );
}

function EvolveForm({
  plan,
  evaluations,
  likeliest,
}: {
  plan: MergePlan;
  evaluations: string[];
  likeliest: string;
}) {
  // Ticks and alternatives name genes, so they are kept for these parents alone.
  const form = useForm(`evolve:${plan.sources.join()}`, blank);
  const { cases, dollars, seed, vary, alternatives, proposes, provider } = form.values;
  const evaluation = evaluations.includes(form.values.evaluation) ? form.values.evaluation : likeliest;
  const { data: request, error: invalid } = EvolutionRequest.safeParse({
    evaluation,
    budget: { cases: readNumber(cases), dollars: readNumber(dollars) },
    seed: readNumber(seed),
    vary,
    alternatives,
    proposer: proposes ? { provider: provider || undefined } : undefined,
  });
  const providers = useQuery((options) => api.dna.models(undefined, options), []).data ?? [];
  const estimated = useQuery(
    async (options) => request && api.evolve.estimate({ plan, request }, options),
    [plan, JSON.stringify(request)],
  );
  // The genes stay in view while a field is being mended.
  const [shown, setShown] = useState(estimated.data);
  if (estimated.data && estimated.data !== shown) setShown(estimated.data);
  const fault = invalid
    ? { code: 'bad_option', message: FIELD_FAULTS[String(invalid.issues[0]?.path[0])] ?? invalid.message }
    : (estimated.error ?? estimated.data?.fault);

  const start = useAction(async (trust: boolean) => {
    if (!request) return;
    const { id } = await api.evolve.start({ plan, request, trust });
    closeDnaDialog();
    showEvolution(id);
  });
  const isUntrusted = start.error?.code === 'untrusted';
  const footer = (
    <>
      {form.dirty && <Button onClick={form.discard}>Reset</Button>}
      <span className="grow" />
      <Button onClick={closeDnaDialog}>Cancel</Button>
      <Button
        variant="primary"
        icon={isUntrusted ? ShieldCheck : Sprout}
        busy={start.busy}
        disabled={estimated.loading || Boolean(fault)}
        onClick={() => start.run(isUntrusted)}
      >
        {isUntrusted ? 'Trust and evolve' : 'Evolve'}
      </Button>
    </>
  );

  return (
    <Dialog title="Evolve" size="large" error={start.error} footer={footer} onClose={closeDnaDialog}>
      {shown && <Notice tone="warning">{shown.effects}</Notice>}
      <div className="evolve-form">
        <div className="stack">
          <Field label="Evaluation">
            <Select
              options={evaluations}
              value={evaluation}
              onChange={(value) => form.set({ evaluation: value })}
            />
          </Field>
          <div className="evolve-budget">
            <Field label="Most case runs">
              <Input inputMode="numeric" placeholder="No limit" {...form.bind('cases')} />
            </Field>
            <Field label="Most dollars">
              <Input inputMode="decimal" placeholder="No limit" {...form.bind('dollars')} />
            </Field>
            <Field label="Seed">
              <Input inputMode="numeric" {...form.bind('seed')} />
            </Field>
          </div>
          <section aria-label="Estimate" aria-busy={estimated.loading} className="stack evolve-estimate">
            <ErrorNotice error={fault} />
            {!fault && shown?.sentences.map((sentence) => <p key={sentence}>{sentence}</p>)}
          </section>
          <Checkbox
            label="Let a model propose prompts"
            hint="It reads the threads of failing cases. It writes only prompts and descriptions of tools, never code."
            checked={proposes}
            onChange={(value) => form.set({ proposes: value })}
          />
          {proposes && providers.length > 1 && (
            <Field label="Proposing model">
              <Select
                options={providers.map(({ name, isDefault, models }) => ({
                  value: isDefault ? '' : name,
                  label: `${models[0]?.model} of ${name}`,
                }))}
                {...form.bind('provider')}
              />
            </Field>
          )}
        </div>
        {shown ? (
          <GeneChoices genes={shown.genes} providers={providers} values={form.values} onChange={form.set} />
        ) : (
          !fault && <Loading />
        )}
      </div>
    </Dialog>
  );
}
