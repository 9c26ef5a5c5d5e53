import { plural } from '../../../base/format.ts';
import { type ExportFormat, exportHeader, formatMessages, pagesOf } from '../../../model/messages/export.ts';
import { api } from '../../app/api.ts';
import { useNavigation } from '../../app/navigation.ts';
import { toast } from '../../ui/feedback/toast.tsx';
import { saveFile } from '../../ui/transfer.ts';
import { lastShownId } from './log/use-log-feed.ts';
import { useLog } from './store.ts';

/** Saves every message that the filter matches, up to the replay time. */
export async function exportMessages(format: ExportFormat): Promise<void> {
  const range = {
    filter: useLog.getState().filter,
    until: useNavigation.getState().replayTime,
    before: lastShownId() + 1,
  };
  // As blobs, the pages leave this page's heap, and the browser may keep them on disk.
  const parts = [new Blob([exportHeader(format)])];
  let count = 0;
  for await (const messages of pagesOf((query) => api.messages.page(query), {
    ...range,
    from: 'oldest',
    limit: 1000,
  })) {
    parts.push(new Blob([formatMessages(messages, format)]));
    count += messages.length;
    if (parts.length === 20) toast('Exporting. A long history takes a while.');
  }
  saveFile(`messages.${format}`, parts);
  toast(`Exported ${plural(count, 'message')}.`);
}
