/** A number exactly as its JSON text gives it: `0.digits × 10^magnitude`, with no zero at either end of `digits`. */
export interface Decimal {
  sign: -1 | 0 | 1;
  digits: string;
  magnitude: number;
}

/** Returns undefined for text that is not a number. `1000`, `1e3` and `1000.0` give equal results. */
export function parseDecimal(text: string): Decimal | undefined {
  const [, minus, whole, fraction = '', exponent = '0'] =
    /^(-?)(\d+)(?:\.(\d+))?(?:e([+-]?\d+))?$/i.exec(text) ?? [];
  if (whole === undefined) return undefined;
  const all = whole + fraction;
  const start = all.search(/[1-9]/);
  if (start === -1) return { sign: 0, digits: '', magnitude: 0 };
  let end = all.length;
  while (all[end - 1] === '0') end--;
  return {
    sign: minus ? -1 : 1,
    digits: all.slice(start, end),
    magnitude: whole.length - start + Number(exponent),
  };
}

/** Returns a negative number if `a` is less than `b`, zero if they are equal, and otherwise a positive one. */
export function compareDecimals(a: Decimal, b: Decimal): number {
  if (a.sign !== b.sign) return a.sign - b.sign;
  return a.sign * (a.magnitude - b.magnitude || Number(a.digits > b.digits) - Number(a.digits < b.digits));
}
