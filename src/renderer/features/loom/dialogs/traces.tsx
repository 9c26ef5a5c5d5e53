import { plural } from '../../../../base/format.ts';
import { api } from '../../../app/api.ts';
import { FormDialog } from '../../../ui/dialog.tsx';
import { toast } from '../../../ui/feedback/toast.tsx';
import { Checkbox, Field, Input } from '../../../ui/forms/form.tsx';
import { useForm } from '../../../ui/forms/use-form.ts';
import { closeLoomDialog, useLoom } from '../store.ts';

const REMEMBERED = 'loom.collector';

export function TracesDialog() {
  const threadId = useLoom((state) => state.threadId);
  const blank = { url: localStorage.getItem(REMEMBERED) ?? '', authorization: '', all: !threadId };
  const form = useForm('send-traces', blank, { secret: ['authorization'] });
  const { url, authorization, all } = form.values;
  async function send(): Promise<void> {
    const headers = authorization ? { authorization } : undefined;
    const { spans } = await api.loom.sendTraces({ url, headers, thread: all ? undefined : threadId });
    localStorage.setItem(REMEMBERED, url);
    toast(`Sent ${plural(spans, 'span')}.`);
  }
  return (
    <FormDialog
      title="Send to an OTLP collector"
      verb="Send"
      form={form}
      action={send}
      onClose={closeLoomDialog}
    >
      <p>
        Each thread goes as one trace, once, with its inputs, replies and tool results. Secrets are masked.
      </p>
      <Field label="Address" hint="OTLP over HTTP. With no path, /v1/traces is used.">
        <Input type="url" required placeholder="http://127.0.0.1:4318" {...form.bind('url')} />
      </Field>
      <Field label="Authorization header" hint="If the collector needs one. It is not kept.">
        <Input type="password" autoComplete="off" {...form.bind('authorization')} />
      </Field>
      <Checkbox
        label="All threads, not only the open one"
        disabled={!threadId}
        checked={all}
        onChange={form.bind('all').onChange}
      />
    </FormDialog>
  );
}
