import { formatDuration } from '../../base/format.ts';
import { describeCost, describeTokens, formatCost } from '../../model/loom/figures.ts';
import {
  extentOf,
  gistOf,
  omissionsOf,
  type RequestReport,
  sequenceOf,
  statusWords,
  summarizeRequest,
  titleOf,
} from '../../model/requests/request.ts';
import { table } from '../output.ts';

const BAR_WIDTH = 24;
const LINE_LENGTH = 60;

const clip = (line: string) =>
  line.length > LINE_LENGTH ? `${line.slice(0, LINE_LENGTH).toWellFormed()}…` : line;

export function drawRequest(report: RequestReport, drawing: 'waterfall' | 'sequence'): string {
  const heading = `Request ${report.id}: ${statusWords[report.status]} · ${summarizeRequest(report)}`;
  const costs = [...report.agents, { agent: 'In all', totals: report.totals }]
    .filter(({ totals }) => totals.turns > 0)
    .map(({ agent, totals }) => [agent, `${totals.turns}`, describeTokens(totals), describeCost(totals)]);
  return [
    heading,
    drawing === 'waterfall' ? drawWaterfall(report) : drawSequence(report),
    costs.length > 0
      ? table([['AGENT', 'TURNS', 'TOKENS', 'COST'], ...costs])
      : 'No model call was recorded.',
    ...omissionsOf(report),
  ].join('\n\n');
}

function drawWaterfall(report: RequestReport): string {
  return table(
    report.steps.map((step) => {
      const { start, end } = extentOf(step, report);
      const from = Math.min(BAR_WIDTH - 1, Math.floor(start * BAR_WIDTH));
      const bar = '█'.repeat(Math.max(1, Math.round(end * BAR_WIDTH) - from));
      return [
        '  '.repeat(step.depth) + titleOf(step) + (step.failed ? ' (failed)' : ''),
        `${'·'.repeat(from)}${bar}`.padEnd(BAR_WIDTH, '·'),
        step.durationMs === undefined ? 'no end' : formatDuration(step.durationMs),
        'totals' in step ? formatCost(step.totals) : '',
        clip(gistOf(step)),
      ];
    }),
  );
}

function drawSequence(report: RequestReport): string {
  return table(
    sequenceOf(report).map(({ at, from, to, label, line, messageId, turnId }) => [
      `+${formatDuration(Math.max(0, at - report.at))}`,
      to ? `${from} → ${to}` : from,
      label,
      clip(line),
      messageId ? `#${messageId}` : (turnId ?? ''),
    ]),
  );
}
