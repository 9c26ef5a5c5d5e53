// The parts of a turn that only a recorded call has.

import { useState } from 'react';
import { printable } from '../../../../base/printable.ts';
import type { TurnDetails } from '../../../../model/loom/entries.ts';
import { api } from '../../../app/api.ts';
import { useQuery } from '../../../app/use-query.ts';
import { Pending } from '../../../ui/feedback/notice.tsx';
import { CallCard } from './calls.tsx';
import { Images } from './images.tsx';
import { Prose, parsed, ValueView } from './value.tsx';

/** What came before the reply: a change of prompt or tools, and the calls that the provider ran itself. */
export function RecordedLead({ turnId, details }: { turnId: string; details: TurnDetails }) {
  const { newSystem, newTools, providerCalls = [], reported } = details;
  const [opened, setOpened] = useState(false);
  return (
    <>
      {reported && (
        <p className="muted small">
          {reported === 'whole'
            ? 'Rebuilt from a span. It may lack some settings of the request.'
            : 'Rebuilt from a span that left out messages, so it cannot be asked again.'}
        </p>
      )}
      {newSystem && (
        <details onToggle={() => setOpened(true)}>
          <summary className="muted small">With another system prompt</summary>
          {opened && <SystemPrompt turnId={turnId} />}
        </details>
      )}
      {newTools && (
        <p className="muted small">
          {newTools.length > 0 ? `With other tools: ${printable(newTools.join(', '))}` : 'With no tools'}
        </p>
      )}
      {providerCalls.map(({ result, ...call }, index) => (
        <CallCard key={index} call={call} providerResult={result ?? null} />
      ))}
    </>
  );
}

/** A program that asks for a structured result gets it as JSON in the reply's text. */
export function RecordedText({ text }: { text: string }) {
  const value = parsed(text);
  if (typeof value !== 'object' || value === null) return <Prose text={text} />;
  // Parsing would round a long number, which is then shown as the model wrote it.
  const shown = /\d{16}/.test(text) ? text : value;
  return (
    <div>
      <p className="eyebrow">Structured result</p>
      <ValueView value={shown} language="json" lines={30} />
    </div>
  );
}

function SystemPrompt({ turnId }: { turnId: string }) {
  const { data, error } = useQuery(() => api.loom.sent({ id: turnId }), [turnId]);
  if (data?.value.type === 'request') return <Prose text={data.value.system ?? '(none)'} />;
  return <Pending error={error} />;
}

/** What the reply held besides its text and calls. */
export function RecordedExtras({ details: { images = [], alternatives = [] } }: { details: TurnDetails }) {
  return (
    <>
      <Images urls={images} label="Made by the model" />
      {alternatives.map(({ text, calls }, index) => (
        <details key={index}>
          <summary className="muted small">Choice {index + 2}</summary>
          <Prose text={[text, ...calls.map(({ gate, args }) => `\`${gate}(${args})\``)].join('\n\n')} />
        </details>
      ))}
    </>
  );
}
