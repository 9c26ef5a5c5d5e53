import { FlaskConical, History, Play, ShieldCheck, Square } from 'lucide-react';
import { useEffect, useRef, useState } from 'react';
import { create } from 'zustand';
import { persist } from 'zustand/middleware';
import { describeError } from '../../../../base/errors.ts';
import { plural } from '../../../../base/format.ts';
import { hasAnswerGene } from '../../../../model/agents/shape.ts';
import { readAsking } from '../../../../model/asking/wire.ts';
import type { MergePlan } from '../../../../model/dna/plan.ts';
import { resultOf } from '../../../../model/evaluation/progress.ts';
import { readTrialMessages, type TrialReport } from '../../../../model/evaluation/trial.ts';
import { INJECTED_SENDER } from '../../../../model/messages/message.ts';
import { readablePayload } from '../../../../model/messages/payload.ts';
import { api } from '../../../app/api.ts';
import { Working } from '../../../shared/verdict.tsx';
import { defaultWaits, patienceOf, WaitFields } from '../../../shared/waits.tsx';
import { Button } from '../../../ui/controls/button.tsx';
import { Dialog } from '../../../ui/dialog.tsx';
import { EmptyState, ErrorNotice } from '../../../ui/feedback/notice.tsx';
import { Checkbox, Field, Input, TextArea } from '../../../ui/forms/form.tsx';
import { useAction } from '../../../ui/forms/use-action.ts';
import { closeDnaDialog, useEditor } from '../store.ts';
import { Report } from './trial-report.tsx';

const RECORDED = 20;

const useScript = create(persist(() => ({ text: '', ...defaultWaits }), { name: 'dna.trial', version: 1 }));

export function TrialDialog({ plan }: { plan: MergePlan }) {
  const { text, ...waits } = useScript();
  const [asMessages, setAsMessages] = useState(false);
  const answers = useEditor(({ preview }) => preview && hasAnswerGene(preview.shape));
  const [doing, setDoing] = useState('Starting');
  const [report, setReport] = useState<TrialReport>();
  const running = useRef<AbortController>(undefined);
  useEffect(() => () => running.current?.abort(), []);

  const trial = useAction(async (trust: boolean) => {
    running.current = new AbortController();
    const { signal } = running.current;
    setReport(undefined);
    setDoing('Starting');
    const request = {
      plan,
      messages: readTrialMessages(text, 'Messages'),
      patience: patienceOf(waits),
      asMessages,
      trust,
    };
    const played = resultOf(api.dna.trial(request, { signal }), setDoing);
    setReport(await played.catch((error: unknown) => (signal.aborted ? undefined : Promise.reject(error))));
  });
  const trustButton = trial.error?.code === 'untrusted' && (
    <Button small icon={ShieldCheck} onClick={() => trial.run(true)}>
      Trust and run
    </Button>
  );

  return (
    <Dialog title="Trial run" size="full" flush onClose={closeDnaDialog}>
      <div className="dna-trial">
        <div className="stack padded">
          <Field label="Messages" hint="One on each line, as text or JSON.">
            <TextArea
              className="mono"
              rows={8}
              placeholder={'Where is order 1042?\n{"op": "coin", "value": 2}'}
              value={text}
              onChange={(next) => useScript.setState({ text: next })}
            />
          </Field>
          {answers && (
            <Checkbox
              label="Send them as messages, not as asks"
              checked={asMessages}
              onChange={setAsMessages}
            />
          )}
          <Recorded />
          <WaitFields waits={waits} onChange={(next) => useScript.setState(next)} />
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
            <div className="dna-playing">
              <Working doing={doing} />
            </div>
          )}
          {report && <Report report={report} />}
          {!report && !trial.busy && (
            <EmptyState icon={FlaskConical} title="See where the answers differ">
              The parents and the result get the same messages, in scratch copies on a private relay. Your
              running agents hear nothing, but the copies call their models, and their tools really run.
            </EmptyState>
          )}
        </div>
      </div>
    </Dialog>
  );
}

/** An ask gives what was asked, since the trial makes asks of its own. Replies and cancels give nothing. */
function payloadsOf(content: string): string[] {
  const asking = readAsking(content);
  if (!asking) return [readablePayload(content)];
  return asking.kind === 'conclave.ask' ? [JSON.stringify(asking.payload ?? null)] : [];
}

function Recorded() {
  const [filter, setFilter] = useState(`from:${INJECTED_SENDER}`);
  const [found, setFound] = useState<number>();
  const load = useAction(async () => {
    const { messages } = await api.messages.page({ filter, limit: RECORDED });
    const lines = messages.filter(({ dropped }) => !dropped).flatMap(({ content }) => payloadsOf(content));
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
