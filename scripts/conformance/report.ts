/** Where a suite puts its verdicts. */
export interface Report {
  pass(id: string): void;
  fail(id: string, why: string): void;
  /** A case that expects the remedy for a fault of the peer's, and got it. It counts as passed. */
  differ(id: string, why: string): void;
  /** A case whose own expectation was set aside for another, which held. It counts as neither. */
  waive(id: string, why: string): void;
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
      this.waive(id, why);
    },
    waive: (id, why) => print(`differs ${id}: ${why}`),
  };
}
