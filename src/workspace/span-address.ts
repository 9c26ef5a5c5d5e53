import { z } from 'zod';
import { SharedFile } from './shared-file.ts';
import type { Workspace } from './workspace.ts';

const schema = z.object({ port: z.int().min(1).max(65_535), token: z.string().min(16) });

/** Where programs that Conclave did not start send their spans. It is kept, so that they need setting up only once. */
export const spanAddressFile = (workspace: Workspace) =>
  new SharedFile<z.infer<typeof schema>>(workspace, 'spans.json', { version: 1, schema });
