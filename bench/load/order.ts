/** Checks that the numbers from 0 up each arrive once, in order. */
export class Order {
  /** One more than the highest number so far. */
  next = 0;
  arrived = 0;
  repeated = 0;
  reordered = 0;
  readonly #skipped = new Set<number>();

  take(number: number): void {
    if (number >= this.next) {
      while (this.next < number) this.#skipped.add(this.next++);
      this.next++;
    } else if (this.#skipped.delete(number)) this.reordered++;
    else {
      this.repeated++;
      return;
    }
    this.arrived++;
  }
}

export type Faults = Record<'lost' | 'repeated' | 'reordered' | 'altered', number>;

/** Adds up the faults of readers that should each have had `sent` messages. */
export function faultsOf(readers: Order[], sent: number, altered = 0): Faults {
  const sum = (count: (order: Order) => number) => readers.reduce((total, order) => total + count(order), 0);
  return {
    lost: sum(({ arrived }) => sent - arrived),
    repeated: sum(({ repeated }) => repeated),
    reordered: sum(({ reordered }) => reordered),
    altered,
  };
}

/** Describes the faults, or returns an empty string when there are none. */
export function describeFaults(faults: Faults): string {
  return Object.entries(faults)
    .flatMap(([kind, count]) => (count === 0 ? [] : `${count} ${kind}`))
    .join(', ');
}

export function requireWhole(who: string, faults: Faults): void {
  const described = describeFaults(faults);
  if (described) throw new Error(`${who}: ${described}.`);
}
