import { createWriteStream, existsSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { Api } from '../../api/client.ts';
import { ConclaveError } from '../../base/errors.ts';
import { plural } from '../../base/format.ts';
import { fileError, placeToReplace } from '../../base/node/files.ts';
import { openJournal } from '../../deployment/loom/journal.ts';
import { exportLoom } from '../../deployment/loom/transfer/export.ts';
import { importLoom } from '../../deployment/loom/transfer/import.ts';
import { describeImport, type ExportRequest } from '../../model/loom/transfer.ts';
import { type RemoteStore, startStore } from '../../store/remote.ts';
import { openSecrets, type Secrets } from '../../workspace/secrets/secrets.ts';
import { prepareWorkspace, type Workspace } from '../../workspace/workspace.ts';
import { findHost } from '../connect.ts';
import { print, progress } from '../output.ts';

interface ExportOptions extends ExportRequest {
  output?: string;
  otlp?: string;
  json?: boolean;
}

async function withStore<T>(
  workspace: Workspace,
  work: (stored: { store: RemoteStore; secrets: Secrets }) => Promise<T>,
): Promise<T> {
  prepareWorkspace(workspace);
  const secrets = openSecrets(workspace);
  const store = await startStore(workspace.database);
  return work({ store, secrets }).finally(() => store.close());
}

/** Reads the database itself, which it may do whether or not the app is running. */
export async function exportThreads(workspace: Workspace, { output, otlp, json, ...request }: ExportOptions) {
  if (!existsSync(workspace.root)) {
    throw new ConclaveError('bad_workspace', 'There is no such folder.', {
      where: { file: workspace.root },
      hint: 'Name the workspace with --workspace.',
    });
  }
  await withStore(workspace, async (stored) => {
    if (otlp !== undefined) {
      const { sendTraces } = await import('../../deployment/loom/transfer/otlp.ts');
      return print({ json }, await sendTraces(stored, { ...request, url: otlp }), describeSpans);
    }
    await writeLines(exportLoom(stored, request), output);
  });
}

/** Exports the threads of another host. That host sends any traces itself. */
export async function exportThreadsOf({ loom }: Api, { output, otlp, json, ...request }: ExportOptions) {
  if (otlp === undefined) await writeLines(await loom.export(request), output);
  else print({ json }, await loom.sendTraces({ ...request, url: otlp }), describeSpans);
}

const describeSpans = ({ spans }: { spans: number }) => `Sent ${plural(spans, 'span')}.`;

async function writeLines(lines: AsyncIterable<string>, output: string | undefined): Promise<void> {
  if (output === undefined) return pipeline(lines, process.stdout, { end: false });
  // The export is written to a draft first, so that a failure leaves an earlier file as it was.
  const { draft, target, mode } = placeToReplace(output);
  try {
    await pipeline(lines, createWriteStream(draft, { mode }));
    await rename(draft, target);
  } catch (error) {
    await rm(draft, { force: true });
    throw fileError(error, output);
  }
  progress(`Wrote ${output}.`);
}

export async function importThreads(workspace: Workspace, file: string, options: { json?: boolean }) {
  const host = await findHost(workspace);
  const imported = await (host
    ? host.api.loom.import({ file: resolve(file) }).finally(host.close)
    : withStore(workspace, (stored) => importLoom({ ...stored, journal: openJournal(stored) }, file)));
  print(options, imported, describeImport);
}
