import { useState } from 'react';
import { plural } from '../../../../base/format.ts';
import { api } from '../../../app/api.ts';
import { FormDialog } from '../../../ui/dialog.tsx';
import { Checkbox, Field, Input } from '../../../ui/form.tsx';
import { toast } from '../../../ui/toast.tsx';
import { closeDialog, useLoom } from '../store.ts';

const REMEMBERED = 'loom.collector';

export function TracesDialog() {
  const threadId = useLoom((state) => state.threadId);
  const [url, setUrl] = useState(() => localStorage.getItem(REMEMBERED) ?? '');
  const [authorization, setAuthorization] = useState('');
  const [all, setAll] = useState(!threadId);
  async function send(): Promise<void> {
    const headers = authorization ? { authorization } : undefined;
    const { spans } = await api.loom.sendTraces({ url, headers, thread: all ? undefined : threadId });
    localStorage.setItem(REMEMBERED, url);
    toast(`Sent ${plural(spans, 'span')}.`);
  }
  return (
    <FormDialog title="Send to an OTLP collector" verb="Send" action={send} onClose={closeDialog}>
      <p>
        Each thread goes as one trace, once, with its intents, replies and gate results. Secrets are masked.
      </p>
      <Field label="Address" hint="OTLP over HTTP. With no path, /v1/traces is used.">
        <Input type="url" required placeholder="http://127.0.0.1:4318" value={url} onChange={setUrl} />
      </Field>
      <Field label="Authorization header" hint="If the collector needs one. It is not kept.">
        <Input type="password" autoComplete="off" value={authorization} onChange={setAuthorization} />
      </Field>
      <Checkbox
        label="All threads, not only the open one"
        disabled={!threadId}
        checked={all}
        onChange={setAll}
      />
    </FormDialog>
  );
}
