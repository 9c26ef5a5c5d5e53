/** One row of the report. Only a row with a target has a verdict. */
export interface Figure {
  what: string;
  ours: string;
  against?: string;
  ratio?: string;
  target?: string;
  verdict?: 'met' | 'missed' | 'not measured';
}

export interface FigureTarget {
  text: string;
  holds(value: number): boolean;
}

export const atLeast = (bound: number): FigureTarget => ({
  text: `≥ ${show(bound)}`,
  holds: (n) => n >= bound,
});
export const atMost = (bound: number): FigureTarget => ({
  text: `≤ ${show(bound)}`,
  holds: (n) => n <= bound,
});
export const above = (bound: number): FigureTarget => ({ text: `> ${show(bound)}`, holds: (n) => n > bound });
export const oneIn = (parts: number): FigureTarget => ({
  text: `≤ 1/${parts}`,
  holds: (n) => n <= 1 / parts,
});

const digits = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });

export const show = (value: number, unit = ''): string => `${digits.format(value)} ${unit}`.trim();

/** Makes a figure that is not compared with a peer. */
export function measured(what: string, value: number, unit: string, target?: FigureTarget): Figure {
  const judged = target && { target: `${target.text} ${unit}`.trim(), verdict: verdictOf(target, value) };
  return { what, ours: show(value, unit), ...judged };
}

/** Makes a figure of our result divided by a peer's. `theirs` is undefined when the peer was not given. */
export function compared(
  what: string,
  [ours, theirs]: [number, number | undefined],
  unit: string,
  target?: FigureTarget,
): Figure {
  const figure = { what, ours: show(ours, unit), target: target?.text };
  if (theirs === undefined) return { ...figure, verdict: 'not measured' };
  const ratio = ours / theirs;
  return {
    ...figure,
    against: show(theirs, unit),
    ratio: ratio < 0.2 ? `1/${show(1 / ratio)}` : show(ratio),
    verdict: target && verdictOf(target, ratio),
  };
}

const verdictOf = (target: FigureTarget, value: number) =>
  (target.holds(value) ? 'met' : 'missed') as 'met' | 'missed';

/** Formats the figures as a Markdown table, which reads well in a terminal too. */
export function figureTable(figures: Figure[]): string {
  const all = ['what', 'ours', 'against', 'ratio', 'target', 'verdict'] as const;
  const columns = all
    .filter((key) => figures.some((figure) => figure[key]))
    .map((key) => {
      const cells = [
        key.replace(/^./, (first) => first.toUpperCase()),
        ...figures.map((row) => row[key] ?? ''),
      ];
      const width = Math.max(...cells.map((cell) => cell.length));
      return cells.toSpliced(1, 0, '-'.repeat(width)).map((cell) => cell.padEnd(width));
    });
  const line = (at: number) => `| ${columns.map((cells) => cells[at]).join(' | ')} |`;
  return Array.from({ length: figures.length + 2 }, (_, at) => line(at)).join('\n');
}

/** `milliseconds` is from `longestTask`. */
export function longest(during: string, milliseconds: number, bound: number): Figure {
  const figure = measured(`${during}: longest task`, milliseconds, 'ms', atMost(bound));
  return milliseconds === 0 ? { ...figure, ours: '< 50 ms' } : figure;
}
