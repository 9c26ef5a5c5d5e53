import { hash, timingSafeEqual } from 'node:crypto';

/** Takes the same time however much of a guess is right. */
export function isToken(given: string, token: string): boolean {
  return timingSafeEqual(hash('sha256', given, 'buffer'), hash('sha256', token, 'buffer'));
}
