// Prompts often hold the present time. A date or a time may differ between two requests only where each of them
// holds the moment at which it was sent, so a change to any other date is still a difference.

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
/** No time zone is further than this from another that a program on the same machine might use. */
const ZONES = 14 * HOUR;

const month = '(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}';
const date = [
  String.raw`\d{4}[-/]\d\d?[-/]\d\d?`,
  String.raw`\d\d?[/.]\d\d?[/.]\d{4}`,
  String.raw`${month} +\d\d?(?:st|nd|rd|th)?(?:,? \d{4})?`,
  String.raw`\d\d?(?:st|nd|rd|th)? ${month}(?:,? \d{4})?`,
  String.raw`${month} \d{4}`,
].join('|');
const weekday = String.raw`\b(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?\b`;
const time = String.raw`\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s?[AaPp][Mm]\b)?(?:Z| ?(?:GMT|UTC)?[+-]\d\d:?\d\d)?(?: \([A-Z][\w ]+ Time\))?(?: 20\d\d\b)?`;
const epoch = String.raw`\b[12]\d{9}(?:\d{3}|\d{6}|\d{9}|\.\d+)?\b`;
/** A recorded time like this may be from when its agent started, hours before the call. */
const TO_THE_SECOND = /^\d+:\d+:\d/;
const MOMENT = new RegExp(`(${date}|${weekday}|${time}|${epoch})`);

/** The text with every date and time taken out. Texts can differ only by the clock when these are equal. */
export const withoutMoments = (text: string): string =>
  text
    .split(MOMENT)
    .filter((_, index) => index % 2 === 0)
    .join('\0');

/** Whether two texts, which are equal `withoutMoments`, differ only where each holds the moment it was sent. */
export function differByClock(recorded: string, recordedAt: number, text: string, now: number): boolean {
  const [before, after] = [recorded.split(MOMENT), text.split(MOMENT)];
  return before.every((piece, index) => {
    const other = after[index] ?? '';
    return (
      piece === other || ((isAbout(piece, recordedAt) || TO_THE_SECOND.test(piece)) && isAbout(other, now))
    );
  });
}

function isAbout(moment: string, at: number): boolean {
  if (/^\d{10}/.test(moment)) return Math.abs(Number(moment.slice(0, 10)) * 1000 - at) < DAY;
  const [, hours, minutes, seconds, half] = /^(\d+):(\d+)(?::(\d\d))?[\d.,]*\s?([ap]m)?/i.exec(moment) ?? [];
  if (hours) {
    const hour = half ? (Number(hours) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hours);
    const sinceMidnight = hour * HOUR + Number(minutes) * MINUTE + Number(seconds ?? 0) * 1000;
    // Every zone is a whole number of quarter hours from UTC.
    if (seconds && (at - sinceMidnight) % (15 * MINUTE) < MINUTE) return true;
    return [0, new Date(at).getTimezoneOffset()].some(
      (offset) => (at - offset * MINUTE - sinceMidnight) % DAY < HOUR,
    );
  }
  return [at - ZONES, at, at + ZONES].some((each) => namesDay(moment, new Date(each)));
}

function namesDay(moment: string, day: Date): boolean {
  const [weekdayName = '', , monthName = ''] = day.toUTCString().split(/,? /);
  const word = /[A-Z][a-z]{2}/.exec(moment)?.[0];
  const numbers = (moment.match(/\d+/g) ?? []).map(Number);
  const parts = [day.getUTCFullYear(), day.getUTCDate()];
  if (word)
    return (word === weekdayName || word === monthName) && numbers.every((each) => parts.includes(each));
  return numbers.toSorted().join() === [...parts, day.getUTCMonth() + 1].toSorted().join();
}
