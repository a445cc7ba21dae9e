// What a migration would do. Making it writes nothing, so the preview and the run cannot disagree.
import { existsSync } from 'node:fs';
import { messageOf } from '../config/errors.ts';
import type { Peer } from '../config/peers.ts';
import type { Settings } from '../config/settings.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { hashOf } from '../workspace/text.ts';
import { SourceSecrets } from './secrets.ts';

export type Kind = 'soul' | 'memory' | 'skill' | 'model' | 'mcp' | 'rule' | 'key' | 'schedule' | 'session' | 'other';

export interface Item {
  kind: Kind;
  name: string;
  /** `planned` becomes `imported` or `failed`. What is `present` is here already, or was brought before. */
  status: 'planned' | 'imported' | 'present' | 'left' | 'failed';
  /** Why it stays behind, or what changes on the way. */
  reason?: string;
}

interface Marks {
  mark: string;
  nameMark: string;
}

export class Plan {
  readonly items: Item[] = [];
  /** Those of both homes, which no report, note or session may hold. */
  readonly secrets = new SourceSecrets();
  private readonly steps: (Marks & { item: Item; write(): unknown })[] = [];
  /** The name marks of what Knack has exactly as the source has it. */
  private readonly alike = new Set<string>();

  constructor(
    readonly runtime: Runtime,
    readonly settings: Settings,
    readonly peer: Peer,
    readonly source: string,
    readonly bringsKeys: boolean,
  ) {
    this.secrets.learnVariables(settings.env, []);
  }

  /** Something to bring, once: what the user has since deleted or changed stays so. */
  add(kind: Kind, name: string, write: () => unknown, { reason, identity = name }: Extras = {}): void {
    if (this.wasBrought(kind, identity)) return void this.note(kind, name, 'present');
    const marks = { mark: this.markOf(kind, identity), nameMark: this.markOf(kind, name) };
    this.steps.push({ item: this.note(kind, name, 'planned', reason), ...marks, write });
  }

  wasBrought(kind: Kind, identity: string): boolean {
    return this.hasStore && this.runtime.store.facts.get('migrated', this.markOf(kind, identity)) !== undefined;
  }

  leave(kind: Kind, name: string, reason: string): void {
    this.note(kind, name, 'left', reason);
  }

  /** Knack has something in that place. */
  taken(kind: Kind, name: string, isSame: boolean, identity = name): void {
    if (isSame) this.alike.add(this.markOf(kind, name));
    if (isSame || this.wasBrought(kind, identity)) this.note(kind, name, 'present');
    else this.leave(kind, name, 'Knack has its own, which is not overwritten');
  }

  /** A malformed part is reported, and stops no other. */
  attempt<T>(kind: Kind, name: string, read: () => T): T | undefined {
    try {
      return read();
    } catch (error) {
      this.note(kind, name, 'failed', messageOf(error));
      return undefined;
    }
  }

  get isEmpty(): boolean {
    return this.steps.length === 0;
  }

  async apply(): Promise<void> {
    const { facts } = this.runtime.store;
    const run = this.markOf('other', 'run');
    // A run that was cut off may have written something without its mark, which would come again once it is deleted.
    const due = new Set(this.steps.map(({ mark }) => mark));
    for (const { mark, nameMark } of facts.get('migrating', run) ?? [])
      if (this.alike.has(nameMark) && !due.has(mark)) facts.set('migrated', mark, Date.now());
    facts.set(
      'migrating',
      run,
      this.steps.map(({ mark, nameMark }) => ({ mark, nameMark })),
    );
    for (const { item, mark, write } of this.steps) {
      try {
        await write();
        facts.set('migrated', mark, Date.now());
        item.status = 'imported';
      } catch (error) {
        Object.assign(item, { status: 'failed', reason: this.secrets.mask(messageOf(error)) });
      }
    }
    facts.forget('migrating', run);
  }

  /** Opening the store would make it, and a preview leaves a new home empty. */
  get hasStore(): boolean {
    return existsSync(this.runtime.home.database);
  }

  private markOf(kind: Kind, identity: string): string {
    return hashOf([this.peer, this.source, kind, identity].join('\n'));
  }

  private note(kind: Kind, name: string, status: Item['status'], reason?: string): Item {
    const item = { kind, name: this.secrets.mask(name), status, reason: reason && this.secrets.mask(reason) };
    this.items.push(item);
    return item;
  }
}

interface Extras {
  reason?: string;
  /** What it is known by from one run to the next, if not by its name. */
  identity?: string;
}
