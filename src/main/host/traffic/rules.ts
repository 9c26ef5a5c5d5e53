import { z } from 'zod';
import { ConclaveError, errorInfo } from '../../../base/errors.ts';
import { Listeners } from '../../../base/node/feed.ts';
import { compileFilter } from '../../../model/messages/filter.ts';
import type { Handling } from '../../../model/messages/message.ts';
import { type HeldMessage, Rule, type RulesStatus } from '../../../model/messages/relay.ts';
import { readTyped, withField } from '../../../protocol/compose-line.ts';
import type { InterceptedLine } from '../../../relay/events.ts';
import type { Hub } from '../../../relay/hub.ts';
import type { Core } from '../core.ts';

const RuleSettings = z.object({ rules: z.array(Rule).default([]) });
/** Past this much held or delayed, senders are paused rather than a message lost. */
const WAITING_BYTES = 8 * 1024 * 1024;
const LISTED = 50;

const weightOf = ({ content }: InterceptedLine) => content.length + 256;

/** Holds, edits, drops, delays or duplicates the lines that match the user's rules. */
export class Rules {
  readonly changed = new Listeners();
  readonly #hub: Hub;
  readonly #section;
  readonly #secrets;
  readonly #nameOf: (address: string) => string | undefined;
  readonly #hits = new Map<string, number>();
  readonly #misses = new Map<string, number>();
  readonly #held = new Map<number, HeldMessage & { line: InterceptedLine }>();
  readonly #delayed = new Map<InterceptedLine, NodeJS.Timeout>();
  #lastId = 0;
  #waitingBytes = 0;

  constructor(hub: Hub, { settings, secrets }: Core, nameOf: (address: string) => string | undefined) {
    this.#hub = hub;
    this.#section = settings.section('relayRules', RuleSettings);
    this.#secrets = secrets;
    this.#nameOf = nameOf;
    const install = () => this.#install(this.#compile(this.#section.get().rules));
    install();
    this.#section.onChange(() => {
      try {
        install();
      } catch (error) {
        // A stored rule can fail to compile only if the settings file was edited by hand.
        console.error(`The earlier rules stay in force. ${errorInfo(error).message}`);
      }
      this.changed.emit();
    });
  }

  status(): RulesStatus {
    const held = this.#held.values().take(LISTED);
    return {
      rules: this.#section.get().rules,
      hits: Object.fromEntries(this.#hits),
      misses: Object.fromEntries(this.#misses),
      held: [...held].map(({ id, at, sender, content }) => ({
        id,
        at,
        sender,
        content: this.#secrets.mask(content),
      })),
      heldCount: this.#held.size,
      full: this.#isFull,
    };
  }

  /** Throws `bad_filter` or `bad_json`, and then changes nothing. */
  set(rules: Rule[]): void {
    this.#compile(rules);
    this.#section.set({ rules });
  }

  release(ids = [...this.#held.keys()]): void {
    for (const id of ids) this.#settle(id, (line) => this.#relay(line, line.content, 'held'));
  }

  /** A line that cannot be relayed throws, and the message stays held. */
  releaseEdited(id: number, content: string): void {
    if (!this.#held.has(id)) throw new ConclaveError('not_held', 'That message is no longer held.');
    this.#settle(id, (line) => line.release({ content, handling: ['held', 'edited'] }));
  }

  drop(ids = [...this.#held.keys()], reason = 'Held, and then dropped by you.'): void {
    for (const id of ids) this.#settle(id, (line) => line.drop(reason));
  }

  /** Logs the messages that are still waiting as dropped, so that they can be sent again from the log. */
  close(): void {
    this.#hub.interceptor = undefined;
    this.drop(undefined, 'Still held when the relay stopped.');
    for (const [line, timer] of this.#delayed) {
      clearTimeout(timer);
      line.drop('Still delayed when the relay stopped.');
    }
    this.#hub.releaseBrake(this);
  }

  #compile(rules: Rule[]) {
    return rules
      .map((rule) => ({ ...rule, matches: compileFilter(rule.filter), apply: this.#actionOf(rule) }))
      .filter(({ enabled }) => enabled);
  }

  #install(rules: CompiledRule[]): void {
    const intercept = (line: InterceptedLine) => {
      const { address, content } = line;
      const message = { address, content, sender: this.#nameOf(address) ?? address };
      const rule = rules.find(({ matches }) => matches(message));
      if (!rule) return false;
      const counts = rule.apply(line) === 'missed' ? this.#misses : this.#hits;
      counts.set(rule.id, (counts.get(rule.id) ?? 0) + 1);
      this.changed.emit();
      return true;
    };
    this.#hub.interceptor = rules.length > 0 ? intercept : undefined;
  }

  #actionOf({ action, filter }: Rule): CompiledRule['apply'] {
    switch (action.type) {
      case 'hold':
        return (line) => {
          const { address, content } = line;
          const id = ++this.#lastId;
          this.#held.set(id, { id, at: Date.now(), sender: this.#nameOf(address) ?? address, content, line });
          this.#weigh(weightOf(line));
        };
      case 'drop':
        return (line) => line.drop(`Dropped by the rule for ${filter.trim() || 'every message'}.`);
      case 'delay':
        return (line) => {
          const release = () => {
            this.#delayed.delete(line);
            this.#relay(line, line.content, 'delayed');
            this.#weigh(-weightOf(line));
          };
          this.#delayed.set(line, setTimeout(release, action.ms));
          this.#weigh(weightOf(line));
        };
      case 'duplicate':
        return (line) => {
          this.#relay(line, line.content);
          for (let copy = 0; copy < action.copies; copy++) this.#relay(line, line.content, 'duplicated');
        };
      case 'edit': {
        const value = readTyped(action.value);
        return (line) => {
          const content = withField(line.content, action.field, value);
          if (content === undefined || content === line.content) this.#relay(line, line.content);
          else this.#relay(line, content, 'edited');
          return content === undefined ? 'missed' : undefined;
        };
      }
    }
  }

  /** An edit, or a lowered limit, may have made the line too long. */
  #relay(line: InterceptedLine, content: string, handling?: Handling): void {
    try {
      line.release({ content, handling: handling && [handling] });
    } catch (error) {
      line.drop(errorInfo(error).message);
    }
  }

  #settle(id: number, finish: (line: InterceptedLine) => void): void {
    const line = this.#held.get(id)?.line;
    if (!line) return;
    finish(line);
    this.#held.delete(id);
    this.#weigh(-weightOf(line));
  }

  get #isFull(): boolean {
    return this.#waitingBytes > WAITING_BYTES;
  }

  #weigh(bytes: number): void {
    this.#waitingBytes += bytes;
    if (this.#isFull) this.#hub.brake(this);
    else this.#hub.releaseBrake(this);
    this.changed.emit();
  }
}

interface CompiledRule {
  id: string;
  matches: ReturnType<typeof compileFilter>;
  /** Returns `'missed'` if the action could not be carried out, and the line passed as it was. */
  apply(line: InterceptedLine): unknown;
}
