import { Radio, X } from 'lucide-react';
import { useState } from 'react';
import { formatCount, formatDate, formatTime } from '../../../base/format.ts';
import type { MessageTimeline } from '../../../model/debugger/activity.ts';
import { api } from '../../app/api.ts';
import { CommandButton } from '../../app/command-button.tsx';
import { runCommand } from '../../app/commands.ts';
import { useNavigation } from '../../app/navigation.ts';
import { useQuery } from '../../app/use-query.ts';
import { hueOf } from '../../ui/agent-name.tsx';
import { Button, IconButton } from '../../ui/controls/button.tsx';
import { attempt } from '../../ui/feedback/toast.tsx';
import { Select } from '../../ui/forms/form.tsx';
import { useNow } from '../../ui/use-now.ts';
import { useDebuggerUi } from './store.ts';
import { returnToLive, stepInTime, toggleTimeline, travelTo } from './time-travel.ts';

const reaches = [
  { value: '200', label: 'Last 200' },
  { value: '5000', label: 'Last 5,000' },
  { value: '', label: 'All' },
];
const stepKeys: Record<string, 'back' | 'forward'> = { ArrowLeft: 'back', ArrowRight: 'forward' };

export function TimelineBar() {
  return useDebuggerUi((state) => state.timelineOpen) && <Scrubber />;
}

/** The timeline's scale counts messages rather than time, so that idle hours take no room. */
function Scrubber() {
  const replayTime = useNavigation((place) => place.replayTime);
  const position = useDebuggerUi((state) => state.position);
  const stretchStart = useDebuggerUi((state) => state.stretchStart);
  const [reach, setReach] = useState('200');
  const now = useNow();
  const live = position === undefined;
  // The range is fixed while the playhead is inside it, and is read again when the playhead leaves it.
  const [shown, setShown] = useState<MessageTimeline>();
  const outside = !live && shown !== undefined && position > shown.lastId;
  if (!live && shown && position < shown.firstId && reach !== '') setReach('');
  const { data, error } = useQuery(
    (options) => api.debugger.timeline({ reach: Number(reach) || undefined }, options),
    [reach, live && now, outside],
  );
  if (data !== shown) setShown(data);

  return (
    <section className="debug-bar debug-timeline row" aria-label="Timeline">
      <CommandButton id="time.back" disabled={!data} />
      <CommandButton id="time.forward" disabled={live} />
      <span
        className="debug-moment numeric"
        title={replayTime === undefined ? undefined : formatDate(replayTime)}
      >
        {replayTime === undefined ? 'Live' : formatTime(replayTime)}
        {!live && <span className="muted"> #{position}</span>}
      </span>
      {data ? (
        <Track timeline={data} position={position ?? data.lastId} stretchStart={stretchStart} />
      ) : (
        <span className="grow muted truncate">
          {error?.message ?? 'Messages will appear here once agents talk.'}
        </span>
      )}
      <Select aria-label="Messages on the timeline" value={reach} options={reaches} onChange={setReach} />
      <CommandButton id="time.mark" disabled={live} pressed={stretchStart !== undefined} />
      <Button small disabled={!data} onClick={() => runCommand('time.scenario')}>
        Save as scenario…
      </Button>
      <Button
        small
        icon={Radio}
        variant={live ? undefined : 'primary'}
        disabled={live}
        onClick={returnToLive}
      >
        Return to live
      </Button>
      <IconButton icon={X} label="Close the timeline" onClick={toggleTimeline} />
    </section>
  );
}

function Track({
  timeline,
  position,
  stretchStart,
}: {
  timeline: MessageTimeline;
  position: number;
  stretchStart?: number;
}) {
  const { firstId, lastId, senders } = timeline;
  const count = lastId - firstId + 1;
  const share = (id: number) => Math.min(1, Math.max(0, (id - firstId) / count));
  const percent = (part: number) => `${100 * part}%`;
  return (
    <div className="debug-track grow">
      {senders.map((sender, at) => (
        <span key={at} style={hueOf(sender)} data-later={at / senders.length > share(position) + 1e-9} />
      ))}
      {stretchStart !== undefined && (
        <div
          className="debug-stretch"
          style={{ left: percent(share(stretchStart)), right: percent(1 - share(position + 1)) }}
        />
      )}
      <div className="debug-playhead" style={{ left: percent(share(position + 1)) }} />
      <input
        type="range"
        aria-label="Moment"
        aria-valuetext={`Message ${formatCount(position)} of ${formatCount(lastId)}`}
        min={firstId}
        max={lastId}
        value={position}
        onChange={(event) => attempt(() => travelTo(event.target.valueAsNumber))}
        onKeyDown={(event) => {
          const direction = stepKeys[event.key];
          if (!direction) return;
          event.preventDefault();
          void attempt(() => stepInTime(direction));
        }}
      />
    </div>
  );
}
