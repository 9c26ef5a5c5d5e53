import type { ErrorInfo } from '../../base/errors.ts';
import { mean } from '../../model/evaluation/statistics.ts';
import type { Score, SearchEvent } from '../../model/evolve/events.ts';
import { type Choices, optionSetting, type Space } from '../../model/evolve/space.ts';

/** A parent or a child. */
export interface Member {
  id: number;
  name: string;
  isParent: boolean;
  choices: Choices;
  /** The members that it was bred from. */
  from: number[];
  /** By the number of the case, held-out ones included. */
  scores: Map<number, Score>;
  isDropped: boolean;
}

type EventOf<Type> = Extract<SearchEvent, { type: Type }>;

/** All that a search has done, as the sum of its events. */
export class History {
  /** The space, with the options that a model has proposed. */
  readonly space: Space;
  readonly members: Member[];
  readonly rejections: EventOf<'rejected'>[] = [];
  /** Case runs and proposals that were begun, and the dollars that model calls cost or may have. */
  readonly spent = { cases: 0, dollars: 0, reserved: 0 };
  /** The most that one model call needed to have set aside. */
  largestReserve = 0;
  /** The most that one model call turned out to cost. */
  highestCallCost = 0;
  readonly outages: EventOf<'voided'>[] = [];
  readonly notes: string[] = [];
  proposals = 0;
  /** The latest event that is a step of the search, from which a resumed one goes on. */
  last?: EventOf<'bred' | 'rejected' | 'began' | 'dropped' | 'asked' | 'proposed'>;
  choice?: EventOf<'chose'>;
  /** Whether the budget has refused a call of the present stage: the search, or the held-out measurement. */
  isCapped = false;
  isFinished = false;
  /** Why it stopped, if the latest event is a failure. */
  error?: ErrorInfo;
  readonly #tried = new Set<string>();

  constructor(space: Space, parents: { name: string; choices: Choices }[], events: SearchEvent[] = []) {
    this.space = structuredClone(space);
    this.members = [];
    for (const { name, choices } of parents) this.#addMember({ name, isParent: true, choices, from: [] });
    for (const event of events) this.add(event);
  }

  get parents(): Member[] {
    return this.members.filter(({ isParent }) => isParent);
  }

  get children(): Member[] {
    return this.members.filter(({ isParent }) => !isParent);
  }

  member(id: number): Member {
    return this.members[id] as Member;
  }

  /** Whether a member has these choices, or they have a fault that the checks have found before. */
  hasTried(choices: Choices): boolean {
    return (
      this.#tried.has(choices.join()) ||
      this.rejections.some((each) => each.blamed.every((at) => each.choices[at] === choices[at]))
    );
  }

  add(event: SearchEvent): void {
    this.error = event.type === 'failed' ? event.error : undefined;
    switch (event.type) {
      case 'bred': {
        const { choices, from } = event;
        this.#addMember({ name: `Child ${this.children.length + 1}`, isParent: false, choices, from });
        break;
      }
      case 'rejected':
        this.rejections.push(event);
        break;
      case 'began':
        this.spent.cases += event.cases.length;
        break;
      case 'dropped':
        this.member(event.member).isDropped = true;
        break;
      case 'asked':
        this.spent.cases++;
        this.proposals++;
        break;
      case 'proposed': {
        const variable = this.space.variables[event.variable];
        variable?.options.push(optionSetting(variable, `proposal ${this.proposals}`, event.text));
        break;
      }
      default:
        this.#note(event);
        return;
    }
    this.last = event;
  }

  #note(event: Exclude<SearchEvent, History['last']>): void {
    switch (event.type) {
      case 'ran':
        this.member(event.member).scores.set(event.case, event);
        break;
      case 'repeated':
        this.spent.cases++;
        break;
      case 'voided':
        for (const each of event.cases) this.member(event.member).scores.delete(each);
        this.outages.push(event);
        break;
      case 'charged': {
        const { dollars, reserved = 0 } = event;
        this.spent.dollars += dollars;
        this.spent.reserved += reserved;
        this.largestReserve = Math.max(this.largestReserve, dollars);
        this.highestCallCost = Math.max(this.highestCallCost, dollars - reserved);
        break;
      }
      case 'capped':
        this.isCapped = true;
        this.largestReserve = Math.max(this.largestReserve, event.dollars ?? 0);
        break;
      case 'chose':
        this.choice = event;
        this.isCapped = false;
        break;
      case 'noted':
        this.notes.push(event.text);
        break;
      case 'finished':
        this.isFinished = true;
    }
  }

  #addMember(member: Pick<Member, 'name' | 'isParent' | 'choices' | 'from'>): void {
    this.members.push({ ...member, id: this.members.length, scores: new Map(), isDropped: false });
    this.#tried.add(member.choices.join());
  }
}

/** A member's runs of these cases, in their order and not in the order that they ended. */
export const scoresOn = ({ scores }: Member, cases: number[]): Score[] =>
  cases.flatMap((each) => scores.get(each) ?? []);

/** What one case costs a member. It is null when that is not known. */
export function costOn(member: Member, cases: number[]): number | null {
  const costs = scoresOn(member, cases).map(({ cost }) => cost);
  return costs.length > 0 && costs.every((cost) => cost !== null) ? mean(costs) : null;
}

/** The first of the items with the highest value. */
export function highest<Item>(items: Item[], value: (item: Item) => number): Item | undefined {
  const values = items.map(value);
  return items[values.indexOf(Math.max(...values))];
}
