import './budget.css';
import { useState } from 'react';
import { formatCount } from '../../../base/format.ts';
import { type Account, describeSpend, noSpend, reachedCaps, tokenCap } from '../../../model/budget/caps.ts';
import { type BudgetStatus, unwatchedReasons } from '../../../model/budget/status.ts';
import { api } from '../../app/api.ts';
import { useAgents } from '../../shared/agents.ts';
import { useBudget } from '../../shared/budget.tsx';
import { Badge } from '../../ui/controls/badge.tsx';
import { ErrorNotice, Loading, Notice } from '../../ui/feedback/notice.tsx';
import { toast } from '../../ui/feedback/toast.tsx';
import { ApplyRow } from '../../ui/forms/apply-row.tsx';
import { Field, Input } from '../../ui/forms/form.tsx';
import { submitWith } from '../../ui/forms/submit.ts';
import { useAction } from '../../ui/forms/use-action.ts';
import { type Form, useForm } from '../../ui/forms/use-form.ts';
import { type BudgetFields, budgetFieldsOf, fieldOf, readFields } from './fields.ts';

export default function BudgetsPage() {
  const status = useBudget((state) => state.status);
  return status ? <BudgetsForm status={status} /> : <Loading />;
}

function BudgetsForm({ status }: { status: BudgetStatus }) {
  const listed = useAgents((state) => state.agents);
  const names = new Set([...listed, ...status.agents].map(({ agent }) => agent).sort());
  const accounts: Account[] = [
    status.workspace,
    ...[...names].map(
      (agent) => status.agents.find((each) => each.agent === agent) ?? { agent, spent: noSpend },
    ),
  ];
  const form = useForm('budgets', budgetFieldsOf(status, accounts));
  const { caps, warnings, errors } = readFields(form.values, Object.keys(form.changes), accounts);
  // An amount that is half typed is no mistake yet.
  const [tried, setTried] = useState(false);
  const shown = tried ? errors : {};

  const apply = useAction(async () => {
    const faulty = Object.keys(errors).length > 0;
    setTried(faulty);
    if (faulty) return;
    await form.submit(async () => {
      for (const cap of caps) await api.budget.setCap(cap);
      await api.budget.setWarnings(warnings);
      useBudget.setState({ status: await api.budget.status() });
    });
    toast('The budgets are saved.');
  });

  return (
    <form className="stack budgets" onSubmit={submitWith(apply.run)}>
      <h3>Daily caps</h3>
      <p className="muted">
        Past a cap, model calls are refused until midnight. Where a model's price is unknown, its tokens are
        capped instead. Casts, trials and <code>conclave run</code> count too.
      </p>
      <ErrorNotice error={status.fault} />
      <table aria-label="Daily caps">
        <thead>
          <tr className="small muted">
            <th>For</th>
            <th>Spent today</th>
            <th>Cap, US dollars</th>
            <th>Cap, unpriced tokens</th>
          </tr>
        </thead>
        <tbody>
          {accounts.map((account) => (
            <CapRow key={account.agent ?? ''} account={account} form={form} errors={shown} />
          ))}
        </tbody>
      </table>
      <h3>Warnings</h3>
      <div className="budgets-warnings">
        <Field label="Warn at, US dollars a day" hint="For the whole workspace." error={shown.warnAt}>
          <Input inputMode="decimal" placeholder="Never" {...form.bind('warnAt')} />
        </Field>
        <Field
          label="Warn of a loop after, answers"
          hint="When agents keep answering each other."
          error={shown.loopAfter}
        >
          <Input inputMode="numeric" placeholder="Never" {...form.bind('loopAfter')} />
        </Field>
      </div>
      {status.unwatched.map(({ name, reason }) => (
        <Notice key={name}>
          A loop through {name} may go unnoticed: {unwatchedReasons[reason]}.
        </Notice>
      ))}
      <div className="stack">
        <ApplyRow form={form} apply={apply} subject="An amount that you edited">
          {Object.keys(shown).length > 0 && (
            <span className="small field-error" role="alert">
              Nothing was saved. Correct the marked amount.
            </span>
          )}
        </ApplyRow>
      </div>
    </form>
  );
}

function CapRow({
  account,
  form,
  errors,
}: {
  account: Account;
  form: Form<BudgetFields>;
  errors: BudgetFields;
}) {
  const { agent, cap, spent } = account;
  const name = agent ?? 'The whole workspace';
  const [dollars, tokens] = [fieldOf('dollars', account), fieldOf('tokens', account)];
  const error = errors[dollars] ?? errors[tokens];
  const derived = cap && formatCount(tokenCap({ dollars: cap.dollars }));
  return (
    <>
      <tr>
        <th scope="row" className="truncate" title={name}>
          {agent ?? <b>{name}</b>}
        </th>
        <td className="numeric">
          {describeSpend(spent)}{' '}
          {reachedCaps([account]).length > 0 && <Badge tone="danger">At its cap</Badge>}
        </td>
        <td>
          <Input
            aria-label={`${name}: dollars a day`}
            aria-invalid={dollars in errors}
            inputMode="decimal"
            placeholder="No cap"
            {...form.bind(dollars)}
          />
        </td>
        <td>
          <Input
            aria-label={`${name}: tokens a day`}
            aria-invalid={tokens in errors}
            placeholder={dollars in form.changes ? 'Follows the dollars' : (derived ?? 'No cap')}
            {...form.bind(tokens)}
          />
        </td>
      </tr>
      {error && (
        <tr>
          <td colSpan={4} className="small field-error budgets-error">
            {error}
          </td>
        </tr>
      )}
    </>
  );
}
