import { z } from 'zod';

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

/**
 * For values that have just come out of `JSON.parse`: walking them again would only cost time.
 * @internal
 */
export const Json = z.custom<Json>((value) => value !== undefined);

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
