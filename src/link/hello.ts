import { z } from 'zod';
import { topic } from '../model/topic.ts';

/** The first frame from an agent: the token of its run. */
export const hello = topic('hello', z.string());
