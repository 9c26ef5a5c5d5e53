import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parse, YAMLError } from 'yaml';
import { ConclaveError, describeError, errorInfo } from '../../src/base/errors.ts';
import { isRecord } from '../../src/base/json.ts';
import { readText } from '../../src/base/node/files.ts';
import { validate } from '../../src/base/validate.ts';
import { Case } from './cantrip/cases.ts';
import { checkExpectations } from './cantrip/expectations.ts';
import { perform } from './cantrip/perform.ts';
import type { Report } from './report.ts';

const oneParentTurn = {
  why: 'one reply that delegates and finishes is one turn, with the child under it, not two',
  instead: () => ({
    expect: {
      loom: {
        turn_count: 2,
        turns: [
          { entity_id: 'parent', parent_id: null, terminated: true },
          { entity_id: 'child', parent_id: 'turns[0].id', sequence: 1 },
        ],
      },
    },
  }),
};

/** Where a case contradicts Cantrip's specification, the specification's behaviour is checked instead. */
const differences: Record<string, { why: string; instead(original: Case): Partial<Case> }> = {
  'MEDIUM-1 circle must declare exactly one medium': {
    why: 'the specification makes conversation the default medium, so none is needed',
    instead: () => ({
      action: { cast: { intent: 'Go' } },
      expect: { terminated: true, llm_received_tools: [{ name: 'done' }] },
    }),
  },
  'PROD-5 ephemeral gate full result stored in loom': {
    why: 'the specification shows an ephemeral result for one turn, where the case never shows it',
    instead({ setup, expect }) {
      const [call = {}, done = {}] = setup.llm?.responses ?? [];
      const result = setup.circle?.gates?.find((gate) => typeof gate !== 'string' && gate.ephemeral);
      const text = isRecord(result) ? result.result : undefined;
      const responses = [call, { tool_calls: [{ gate: 'done', args: {} }] }, done];
      const llm_invocations = [{}, { messages_include: text }, { messages_exclude: text }];
      return { setup: { ...setup, llm: { responses } }, expect: { ...expect, llm_invocations } };
    },
  },
  'COMP-5 child turns recorded as subtree in loom': oneParentTurn,
  'LOOM-8 child turns stored in parent loom': oneParentTurn,
};

/** Runs the cases of a Cantrip tests.yaml against the engine's public API. */
export async function runCantrip(file: string, report: Report): Promise<void> {
  for (const [index, given] of readCases(file).entries()) {
    const title = isRecord(given) ? `${given.rule} ${given.name}` : '';
    const id = `#${index + 1} ${title}`;
    const difference = differences[title];
    const folder = mkdtempSync(join(tmpdir(), 'conclave-cantrip-'));
    try {
      const original = validate(Case, given, file);
      const test = { ...original, ...difference?.instead(original) };
      checkExpectations(test.expect, await perform(test, folder));
      if (difference) report.waive(id, difference.why);
      else report.pass(id);
    } catch (error) {
      report.fail(id, describeError(errorInfo(error)));
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  }
}

function readCases(file: string): unknown[] {
  const hint = "Name Cantrip's tests.yaml.";
  try {
    const cases: unknown = parse(readText(file));
    if (Array.isArray(cases)) return cases;
  } catch (cause) {
    if (!(cause instanceof YAMLError)) throw cause;
    const where = { file, line: cause.linePos?.[0].line };
    throw new ConclaveError('bad_yaml', `This is not valid YAML (${cause.code}).`, { where, hint, cause });
  }
  throw new ConclaveError('bad_yaml', 'This is not a list of cases.', { where: { file }, hint });
}
