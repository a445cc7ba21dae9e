// schedules.yaml, which is the user's. Knack changes it only when told to.
import { mkdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { KnackError, messageOf } from '../../config/errors.ts';
import { type Home, inFormOfFile, readSettingsFile } from '../../config/home.ts';
import { isRecord } from '../../config/validate.ts';
import { parseDocument, stringify } from '../../config/yaml.ts';
import { tryLock } from '../../store/lock.ts';
import { statIfExists, writeWhole } from '../../workspace/disk.ts';
import { schedulesPath } from './basics.ts';
import { type Block, blocksOf } from './blocks.ts';
import { type Entry, type Schedule, scheduleOf } from './entry.ts';

const MAX_SCHEDULES = 200;
const LOCK_TRIES = 400;
const LOCK_PAUSE_MS = 25;
const HEADER = "# Knack's schedules. Edit them freely: `knack cron` shows any mistake.\n";

export interface Problem {
  name: string;
  line: number;
  message: string;
}

export interface Schedules {
  schedules: Schedule[];
  problems: Problem[];
  savedAt: number;
}

export const entryText = (name: string, entry: Entry) => stringify({ [name]: entry }, { lineWidth: 0 });

/** With the keys as strings, a name such as `007` stays what it is. */
const documentOf = ({ text }: Block) => parseDocument(text, { stringKeys: true, logLevel: 'error' });

function scheduleIn(block: Block): Schedule {
  if (/^\s/.test(block.text)) throw new Error('its name is indented. Move it to the start of the line');
  const document = documentOf(block);
  const [error] = document.errors;
  if (error || /^\s+cron: +\*/m.test(block.text)) {
    const reason = error?.message.split(/ at line|\n/)[0] ?? 'a value starts with "*"';
    throw new Error(`it is not valid YAML (${reason}). Indent with spaces, and quote text that has ": " or "*" in it`);
  }
  const value: unknown = document.toJS();
  const [fields] = isRecord(value) ? Object.values(value) : [];
  if (!isRecord(fields)) throw new Error('an entry is a name and a colon, with its keys indented below');
  return scheduleOf(block.name, Object.fromEntries(Object.entries(fields).filter(([, field]) => field !== null)));
}

function parse(text: string): Omit<Schedules, 'savedAt'> {
  const [schedules, problems]: [Schedule[], Problem[]] = [[], []];
  const names = new Set<string>();
  for (const [index, block] of blocksOf(text).entries()) {
    try {
      if (index === MAX_SCHEDULES) throw new Error(`only the first ${MAX_SCHEDULES} entries are read. Remove some`);
      if (names.has(block.name)) throw new Error('an earlier entry has this name. Rename one');
      names.add(block.name);
      schedules.push(scheduleIn(block));
    } catch (error) {
      problems.push({ name: block.name, line: block.line, message: messageOf(error) });
    }
    if (index === MAX_SCHEDULES) break;
  }
  return { schedules, problems };
}

export class ScheduleFile {
  readonly path: string;
  private known: { stamp: string; content: Schedules } | undefined;

  constructor(private readonly home: Home) {
    this.path = schedulesPath(home);
  }

  /** Parses only what has changed. Throws if the file is not text. */
  read(): Schedules {
    const { ino, size, ctimeMs, mtimeMs = 0 } = statIfExists(this.path) ?? {};
    const stamp = [ino, size, ctimeMs, mtimeMs].join();
    if (this.known?.stamp !== stamp)
      this.known = { stamp, content: { ...parse(this.text()), savedAt: Math.floor(mtimeMs) } };
    return this.known.content;
  }

  textOf(name: string): string | undefined {
    return blocksOf(this.text()).find((block) => block.name === name)?.text;
  }

  assertRoomFor(name: string): void {
    const blocks = blocksOf(this.text());
    if (blocks.some((block) => block.name === name))
      throw new KnackError('invalid', `A schedule named ${name} exists. Remove it, or choose another name.`);
    if (blocks.length >= MAX_SCHEDULES)
      throw new KnackError('invalid', `${this.path} holds the most that it can, ${MAX_SCHEDULES}. Remove some.`);
  }

  add(name: string, entry: Entry): Promise<void> {
    return this.change((text) => {
      this.assertRoomFor(name);
      return `${text.trim() ? text.replace(/\n?$/, '\n') : HEADER}\n${entryText(name, entry)}`;
    });
  }

  remove(name: string): Promise<void> {
    const lines = blocksOf(this.text()).flatMap((block) => (block.name === name ? block.line : []));
    if (lines.length > 1)
      throw new KnackError(
        'invalid',
        `${this.path} has ${name} on lines ${lines.join(' and ')}. Remove or rename it there.`,
      );
    return this.replace(name, () => '');
  }

  setPaused(name: string, isPaused: boolean): Promise<void> {
    return this.replace(name, (block) => {
      const document = documentOf(block);
      const path = [Object.keys(document.toJS())[0], 'paused'];
      if (Boolean(document.getIn(path)) === isPaused) return block.text;
      // The key stays when it turns false, for the sake of any comment on it.
      document.setIn(path, isPaused);
      return document.toString({ lineWidth: 0, indent: block.text.match(/\n( +)[^\s#]/)?.[1]?.length ?? 2 });
    });
  }

  private text(): string {
    return readSettingsFile(this.path);
  }

  private replace(name: string, rewrite: (block: Block) => string): Promise<void> {
    return this.change((text) => {
      const block = blocksOf(text).find((each) => each.name === name);
      if (!block) return text;
      const before = text.slice(0, block.start);
      const entry = rewrite(block);
      return (entry ? before + entry : before.replace(/\n\n$/, '\n')) + text.slice(block.end);
    });
  }

  private async change(edit: (text: string) => string): Promise<void> {
    for (let tries = 0; tries < LOCK_TRIES; tries++) {
      const lock = tryLock(this.home, 'schedules');
      if (!lock) {
        await sleep(LOCK_PAUSE_MS);
        continue;
      }
      try {
        const before = this.text();
        const after = edit(before);
        mkdirSync(this.home.root, { recursive: true, mode: 0o700 });
        if (after !== before) writeWhole(this.path, Buffer.from(inFormOfFile(this.path, after)));
        return;
      } finally {
        lock.release();
      }
    }
    throw new KnackError('busy', `Another Knack process is changing ${this.path}. Close it, and try again.`);
  }
}
