import { ArrowRightLeft, CodeXml, CornerDownRight, Wrench } from 'lucide-react';
import { useState } from 'react';
import { formatDuration, plural } from '../../../../base/format.ts';
import { isRecord } from '../../../../base/json.ts';
import { printable } from '../../../../base/printable.ts';
import { textOf } from '../../../../model/loom/context.ts';
import type { AmendmentEntry, Call, GateRecord, ObservationEntry } from '../../../../model/loom/entries.ts';
import { isHandoffTool, isResultTool } from '../../../../model/loom/spans.ts';
import { Badge } from '../../../ui/controls/badge.tsx';
import { ErrorNotice } from '../../../ui/feedback/notice.tsx';
import { StatusIcon, statusOf } from '../badges.tsx';
import { follow, useLoom } from '../store.ts';
import { summaryOf, type TreeNode } from '../tree/tree.ts';
import { Images } from './images.tsx';
import { TurnLink } from './speakers.tsx';
import { FieldsView, parsed, ValueView } from './value.tsx';

const FIRST_CALLS = 8;

interface CallProps {
  call: Call;
  observed?: ObservationEntry | AmendmentEntry;
  /** The heads of the children that the turn called. */
  offspring?: TreeNode[];
  /** The turn that made it, where that may know more of it from spans. */
  turn?: TreeNode;
  /** Set for a call that the provider ran itself: what it said came of that, or null. */
  providerResult?: string | null;
}

/** A call together with all that came of it. Code is a call too, and holds the gate calls that it made. */
export function CallCard({ call, observed, offspring = [], turn, providerResult }: CallProps) {
  const record = observed?.gates.find(({ id }) => id === call.id);
  const output = observed?.outputs?.find(({ callId }) => callId === call.id);
  const made = observed?.gates.filter(({ id }) => id.startsWith(`${call.id}.`)) ?? [];
  // A `done` that worked is shown as the run's answer.
  const answer = made.find(({ gate, error }) => gate === 'done' && !error);
  const inner = made.filter((each) => each !== answer);
  const [shown, setShown] = useState(FIRST_CALLS);
  const openThread = useLoom((state) => state.threadId);
  const args = parsed(call.args);
  const code = !record && isRecord(args) && typeof args.code === 'string' ? args.code : undefined;
  const spanned = turn?.notes?.tools[call.id];
  const isHandoff = spanned?.isHandoff || (turn?.next?.handoff && isHandoffTool(call.gate));
  const isResult = turn?.branch.recorded && isResultTool(call.gate);
  const elsewhere = spanned?.agents?.filter(({ threadId }) => threadId !== openThread) ?? [];
  const failed = !!record?.error || output?.isError || spanned?.error !== undefined;
  const brief = code === undefined && call.args.length <= 80;
  const children = offspring.filter(({ branch }) => branch.callId === call.id);
  // Code that ends with a call has that call's result as its value, which is on show already.
  const repeats = output && made.some(({ value, error }) => !error && output.text === textOf(value));
  const Icon = isHandoff ? ArrowRightLeft : code === undefined ? Wrench : CodeXml;
  return (
    <section className="loom-call" data-failed={failed} aria-label={`Call to ${call.gate}`}>
      <header className="row small">
        <Icon className="muted" />
        <b className="mono">{printable(call.gate)}</b>
        <span className="grow truncate mono muted" title={brief ? call.args : undefined}>
          {brief && call.args !== '{}' && printable(call.args)}
        </span>
        {record?.ephemeral && <Badge title="The model sees this result for one turn only.">Ephemeral</Badge>}
        {failed && <Badge tone="danger">Error</Badge>}
        {isHandoff && <Badge>Hand-off</Badge>}
        {isResult && <Badge>Structured result</Badge>}
        {!observed && !isResult && !failed && (
          <Badge>{providerResult === undefined ? 'No result yet' : 'Run by the provider'}</Badge>
        )}
        <CallTime exact={spanned?.durationMs} record={record} isGap={turn?.branch.recorded} />
      </header>
      {code !== undefined ? (
        <ValueView value={code} language="js" lines={24} />
      ) : (
        !brief && !record?.diff && children.length === 0 && <FieldsView value={args} />
      )}
      {inner.slice(0, shown).map((each) => (
        <CallCard key={each.id} call={each} observed={observed} offspring={offspring} />
      ))}
      {inner.length > shown && (
        <button type="button" className="link small" onClick={() => setShown(4 * shown)}>
          {plural(inner.length - shown, 'more call')}
        </button>
      )}
      <Children heads={children} />
      {elsewhere.map((agent) => (
        <TurnLink key={agent.turnId} icon={CornerDownRight} words="It ran" to={agent} />
      ))}
      {spanned?.error && !record?.error && <Outcome label="Error" value={spanned.error} />}
      {providerResult && <Outcome label="Result" value={providerResult} />}
      {record && <Result record={record} />}
      {output && !repeats && <Outcome label={output.isError ? 'Error' : 'Output'} value={output.text} />}
    </section>
  );
}

/** Without a span, a recorded tool is known only to have run between two model calls. */
function CallTime({ exact, record, isGap }: { exact?: number; record?: GateRecord; isGap?: boolean }) {
  const ms = exact ?? record?.durationMs;
  if (ms === undefined) return null;
  const atMost = isGap && exact === undefined;
  return (
    <span
      className="muted numeric"
      title={atMost ? "The time until the next model call. Spans give a tool's own." : undefined}
    >
      {atMost && '≤ '}
      {formatDuration(ms)}
    </span>
  );
}

function Result({ record: { gate, value, error, diff, image, shown } }: { record: GateRecord }) {
  return (
    <>
      {diff && <ValueView value={diff} language="diff" lines={30} />}
      {error ? <ErrorNotice error={error} /> : <Outcome label="Result" value={value} />}
      {shown?.text && <Outcome label="Also shown to the model" value={shown.text} />}
      <Images urls={[image, ...(shown?.images ?? [])]} label={`An image from ${gate}`} />
    </>
  );
}

function Outcome({ label, value }: { label: string; value: GateRecord['value'] }) {
  return (
    <div className="loom-outcome">
      <span className="eyebrow">{label}</span>
      <FieldsView value={value} />
    </div>
  );
}

function Children({ heads }: { heads: TreeNode[] }) {
  const running = useLoom((state) => state.running);
  const threadId = useLoom((state) => state.threadId);
  return heads.map((head) => (
    <button
      key={head.id}
      type="button"
      className="list-row small"
      onClick={() => follow(head.branch.id, threadId)}
    >
      <CornerDownRight className="loom-icon" data-kind="child" />
      <b>{head.branch.name}</b>
      <span className="grow truncate">{summaryOf(head)}</span>
      <span className="muted numeric">{plural(head.below.turns, 'turn')}</span>
      <StatusIcon status={statusOf(head.branch, running)} />
    </button>
  ));
}
