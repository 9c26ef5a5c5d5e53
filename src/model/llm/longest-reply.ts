/** The price list has no such figure. These are the highest of each family, and the first match counts. */
const families: [name: RegExp, tokens: number][] = [
  [/^gpt-4o/, 16_384],
  [/^gpt-4\.1/, 32_768],
  [/^gpt-5-pro/, 272_000],
  [/^gpt-5/, 128_000],
  [/^o[134](-|$)/, 100_000],
  [/^claude-/, 128_000],
  [/^gemini-[23]/, 65_536],
];

/** The most tokens that a model can write in one reply, its reasoning included. Undefined when that is not known. */
export function longestReply(model: string): number | undefined {
  const name = model.slice(model.lastIndexOf('/') + 1);
  return families.find(([family]) => family.test(name))?.[1];
}
