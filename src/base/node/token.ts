import { hash, timingSafeEqual } from 'node:crypto';

/** Compares tokens in constant time, so that timing does not reveal how much of a guess is right. */
export function isToken(given: string, token: string): boolean {
  return timingSafeEqual(hash('sha256', given, 'buffer'), hash('sha256', token, 'buffer'));
}
