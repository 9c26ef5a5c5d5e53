import {
  Equal,
  EqualNot,
  FlaskConical,
  History,
  LoaderCircle,
  Play,
  ShieldCheck,
  Square,
} from 'lucide-react';
import { useEffect, useRef, useState } from 'react';
import { create } from 'zustand';
import { persist } from 'zustand/middleware';
import { describeError } from '../../../base/errors.ts';
import { plural } from '../../../base/format.ts';
import { parseJson } from '../../../base/text.ts';
import type { MergePlan } from '../../../model/dna/plan.ts';
import type { MergePreview, TrialReport, TrialStep } from '../../../model/dna/views.ts';
import { INJECTED_SENDER } from '../../../model/messages/message.ts';
import { decodeContent } from '../../../protocol/decode.ts';
import { stringifyPayload } from '../../../protocol/encode.ts';
import { api } from '../../app/api.ts';
import { AgentName, Badge } from '../../ui/badge.tsx';
import { Button } from '../../ui/button.tsx';
import { Dialog } from '../../ui/dialog.tsx';
import { Field, Input, TextArea } from '../../ui/form.tsx';
import { EmptyState, ErrorNotice, Notice } from '../../ui/notice.tsx';
import { useAction } from '../../ui/use-action.ts';
import { closeDialog } from './store.ts';

const RECORDED = 20;

const useScript = create(persist(() => ({ text: '' }), { name: 'dna.trial', version: 1 }));

export function TrialDialog({ plan, preview }: { plan: MergePlan; preview: MergePreview }) {
  const text = useScript((script) => script.text);
  const [report, setReport] = useState<TrialReport>();
  const running = useRef<AbortController>(undefined);
  useEffect(() => () => running.current?.abort(), []);

  const trial = useAction(async (trust: boolean) => {
    running.current = new AbortController();
    const { signal } = running.current;
    setReport(undefined);
    const played = api.dna.trial({ plan, messages: readScript(text), trust }, { signal });
    setReport(await played.catch((error: unknown) => (signal.aborted ? undefined : Promise.reject(error))));
  });
  const trustButton = trial.error?.code === 'untrusted' && (
    <Button small icon={ShieldCheck} onClick={() => trial.run(true)}>
      Trust and run
    </Button>
  );

  return (
    <Dialog title="Trial run" size="full" flush onClose={closeDialog}>
      <div className="dna-trial">
        <div className="stack padded">
          <Field label="Messages" hint="One JSON payload on each line.">
            <TextArea
              className="mono"
              rows={12}
              placeholder={'{"op": "coin", "value": 2}'}
              value={text}
              onChange={(next) => useScript.setState({ text: next })}
            />
          </Field>
          <Recorded />
          {trial.busy ? (
            <Button icon={Square} onClick={() => running.current?.abort()}>
              Stop
            </Button>
          ) : (
            <Button variant="primary" icon={Play} onClick={() => trial.run(false)}>
              Run
            </Button>
          )}
          <ErrorNotice error={trial.error} actions={trustButton} />
        </div>
        <div className="fill">
          {trial.busy && (
            <p className="dna-playing row muted" role="status">
              <LoaderCircle className="spin" />
              Starting the parents and the result, and playing the messages to them…
            </p>
          )}
          {report && <Report report={report} preview={preview} />}
          {!report && !trial.busy && (
            <EmptyState icon={FlaskConical} title="See where the answers differ">
              The parents and the result get the same messages, in scratch copies on a private relay. Your
              running agents hear nothing.
            </EmptyState>
          )}
        </div>
      </div>
    </Dialog>
  );
}

function readScript(text: string): string[] {
  return text.split('\n').flatMap((line, at) => {
    if (!line.trim()) return [];
    // Padded with the lines before it, so that an error names the line that the user sees.
    parseJson('\n'.repeat(at) + line, 'Messages');
    return [line];
  });
}

function Recorded() {
  const [filter, setFilter] = useState(`from:${INJECTED_SENDER}`);
  const [found, setFound] = useState<number>();
  const load = useAction(async () => {
    const { messages } = await api.messages.page({ filter, limit: RECORDED });
    const lines = messages
      .filter(({ dropped }) => !dropped)
      .map(({ content }) => stringifyPayload(decodeContent(content)));
    setFound(lines.length);
    useScript.setState(({ text }) => ({ text: [text.trimEnd(), ...lines].filter(Boolean).join('\n') }));
  });
  const hint =
    found === undefined
      ? `Adds the last ${RECORDED} that match this filter.`
      : `Added ${plural(found, 'message')}.`;
  return (
    <>
      <Field label="Recorded messages" hint={hint} error={load.error && describeError(load.error)}>
        <Input className="mono" value={filter} onChange={setFilter} />
      </Field>
      <Button icon={History} busy={load.busy} onClick={load.run}>
        Add recorded messages
      </Button>
    </>
  );
}

function Report({ report: { steps, errors }, preview }: { report: TrialReport; preview: MergePreview }) {
  const nameOf = (id: string | null) =>
    preview.sources.find((source) => source.id === id)?.name ?? 'The result';
  const differing = steps.filter(({ same }) => !same).length;
  const shown = steps.filter(
    ({ input, parents, result }) => input !== null || parents.length + result.length > 0,
  );
  return (
    <>
      {errors.map(({ source, error }) => (
        <ErrorNotice
          key={`${source} ${error.message}`}
          banner
          error={{ ...error, message: `${nameOf(source)}: ${error.message}` }}
        />
      ))}
      {(differing > 0 || errors.length === 0) && (
        <Notice banner tone={differing > 0 ? 'warning' : 'success'}>
          {differing > 0
            ? `The answers differ at ${plural(differing, 'step')}.`
            : 'The result answers just as its parents do.'}
        </Notice>
      )}
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <div className="scroll" tabIndex={0}>
        <table className="table dna-steps">
          <thead>
            <tr>
              <th>Message</th>
              <th>The parents sent</th>
              <th>The result sent</th>
            </tr>
          </thead>
          <tbody>
            {shown.map((step, at) => (
              <Step key={at} step={step} nameOf={nameOf} />
            ))}
          </tbody>
        </table>
      </div>
    </>
  );
}

function Step({
  step: { input, same, parents, result },
  nameOf,
}: {
  step: TrialStep;
  nameOf(id: string): string;
}) {
  const answers = (sent: { source?: string; payload: string; matched: boolean }[]) => (
    <td>
      {sent.length === 0 && <span className="muted">Nothing</span>}
      {sent.map(({ source, payload, matched }, at) => (
        <p key={at} data-matched={matched}>
          {!matched && <EqualNot role="img" aria-hidden={false} aria-label="Only on this side" />}
          {source && <AgentName name={nameOf(source)} />} <code>{payload}</code>
        </p>
      ))}
    </td>
  );
  return (
    <tr>
      <td>
        <p>{input === null ? <span className="muted">On starting</span> : <code>{input}</code>}</p>
        <Badge tone={same ? 'success' : 'warning'} icon={same ? Equal : EqualNot}>
          {same ? 'same' : 'differs'}
        </Badge>
      </td>
      {answers(parents)}
      {answers(result)}
    </tr>
  );
}
