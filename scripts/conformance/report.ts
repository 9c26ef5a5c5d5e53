/** Where a suite puts its verdicts. */
export interface Report {
  pass(id: string): void;
  fail(id: string, why: string): void;
  /** A declared difference that held. It counts as passed. */
  differ(id: string, why: string): void;
}

/** Names each failure and declared difference as it comes, and keeps the totals. */
export function printingReport(print: (line: string) => void): Report & { passed: number; failed: number } {
  return {
    passed: 0,
    failed: 0,
    pass() {
      this.passed++;
    },
    fail(id, why) {
      this.failed++;
      print(`FAIL ${id}: ${why}`);
    },
    differ(id, why) {
      this.passed++;
      print(`differs ${id}: ${why}`);
    },
  };
}
