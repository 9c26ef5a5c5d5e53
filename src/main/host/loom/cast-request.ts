import { z } from 'zod';
import { CantripSpec } from '../../../model/engine/cantrip.ts';
import { topic } from '../../../model/topic.ts';

const Cast = z.object({ spec: CantripSpec, intent: z.string() });

/** From the host to its cast process. The reply is the entity's id, once its run has begun. */
export const castRequest = topic<z.infer<typeof Cast>, string>('loom.cast', Cast);
