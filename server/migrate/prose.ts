// SOUL.md, memories and notes.

import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { namesIn } from '../config/listing.ts';
import { Drawer, LIMITS } from '../memory/drawer.ts';
import { excerptOf } from '../memory/entry.ts';
import { asEntry, EntryFile, sizeOf } from '../memory/entry-file.ts';
import { withMemoryLock } from '../memory/locking.ts';
import { objectionTo, withoutSecrets } from '../memory/screening.ts';
import { findInjection } from '../policy/injection.ts';
import { writeWhole } from '../workspace/disk.ts';
import type { Plan } from './plan.ts';
import { pathIn, readText } from './source.ts';

/** `stock` recognises the text that the program writes for a user who has chosen none. */
export function planSoul(plan: Plan, path: string, stock: (text: string) => boolean): void {
  plan.attempt('soul', path, () => {
    const { root } = plan.runtime.home;
    const text = withoutSecrets(readText(path), plan.secrets);
    const target = pathIn(root, 'SOUL.md');
    if (!text.trim()) return;
    if (stock(text.trim())) return plan.leave('soul', path, 'it is the stock text, which describes another program');
    if (namesIn(root).some((name) => /^soul\.md$/i.test(name)))
      return plan.taken('soul', path, readText(target) === text);
    plan.add('soul', path, () => {
      mkdirSync(root, { recursive: true, mode: 0o700 });
      if (existsSync(target)) throw new Error(`${target} has been made meanwhile, and is not overwritten`);
      writeWhole(target, Buffer.from(text));
    });
  });
}

/** Free Markdown as entries: each paragraph or list item, after the heading that it stands under. */
export function entriesOfMarkdown(markdown: string): string[] {
  const entries: string[][] = [];
  let heading = '';
  let isOpen = false;
  let isInCode = false;
  for (const line of markdown.split(/[\r\n]/)) {
    const [, level, title] = (!isInCode && line.match(/^(#{1,6})\s+(.*)/)) || [];
    if (level) heading = level.length > 1 ? `${title?.trim()}: ` : '';
    if (level || (!isInCode && /^\s*(-{3,})?\s*$/.test(line))) isOpen = false;
    else if (isInCode || (isOpen && !/^[-*+]\s/.test(line))) entries.at(-1)?.push(line);
    else {
      entries.push([heading + (line.startsWith('```') ? `\n${line}` : line.replace(/^[-*+]\s+/, ''))]);
      isOpen = true;
    }
    if (/^\s*```/.test(line)) isInCode = !isInCode;
  }
  return entries.map((lines) => asEntry(lines.join('\n')));
}

/** Entries fill the room that is free, and push out nothing that Knack has. The rest become notes. */
export function planMemory(plan: Plan, target: 'user' | 'memory', path: string, read: () => string[]): void {
  plan.attempt('memory', path, () => {
    const { runtime, secrets, peer } = plan;
    const { memories } = runtime.home;
    const own = pathIn(memories, `${target.toUpperCase()}.md`);
    const notes = join(memories, 'notes', `${target}-${peer}.md`);
    const kept = new EntryFile(own).texts;
    const noted = plan.hasStore ? new Drawer(target, memories, target, runtime.store.memory).notes() : [];
    const known = new Set([...kept, ...noted.map(({ text }) => text)]);
    const toOwn = appender(plan, own);
    const toNotes = appender(plan, notes);
    for (const [index, given] of [...new Set(read())].entries()) {
      const text = withoutSecrets(given, secrets);
      const name = `${target}: ${excerptOf(text)}`;
      const identity = `${target} ${text}`;
      const finding = findInjection(text);
      if (known.has(text) || plan.wasBrought('memory', identity)) plan.taken('memory', name, true);
      else if (finding) plan.leave('memory', `${path}, entry ${index + 1}`, `it looks like ${finding.sign}`);
      else {
        const objection = objectionTo(given, secrets);
        const fits = !objection && sizeOf([...kept, text]) <= LIMITS[target];
        if (fits) kept.push(text);
        const why = text === given ? 'it does not fit the memory' : 'a secret in it is masked';
        const reason = fits ? undefined : `as a searchable note, since ${why}`;
        plan.add('memory', name, (fits ? toOwn : toNotes)(text), { identity, reason });
      }
    }
  });
}

/** Gives the step for each text. The first to run saves them all, as a save for each would take quadratic time. */
function appender({ runtime }: Plan, path: string): (text: string) => () => Promise<void> {
  const texts: string[] = [];
  let saving: Promise<void> | undefined;
  function save(): Promise<void> {
    saving ??= withMemoryLock(runtime.home, () => {
      const file = new EntryFile(path);
      file.save([...new Set([...file.texts, ...texts])]);
    });
    return saving;
  }
  return (text) => {
    texts.push(text);
    return save;
  };
}

/** A file that recall will find, under a name that keeps its date. */
export function planNote(plan: Plan, path: string, name: string): void {
  plan.attempt('memory', path, () => {
    const text = withoutSecrets(readText(path), plan.secrets);
    const target = join(plan.runtime.home.memories, 'notes', `${plan.peer}-${name}`);
    const known = new Set(new EntryFile(target).texts);
    const entries = entriesOfMarkdown(text).map((entry) => `${name.replace(/\.md$/i, '')}: ${entry}`);
    const suspect = new Set(entries.filter((entry) => findInjection(entry)));
    if (suspect.size > 0) plan.leave('memory', path, `${suspect.size} of its entries look like injected orders`);
    const fresh = entries.filter((entry) => !known.has(entry) && !suspect.has(entry));
    if (fresh.length === 0) return entries.length > suspect.size && plan.taken('memory', path, true);
    const write = () =>
      withMemoryLock(plan.runtime.home, () => {
        const file = new EntryFile(target);
        file.save([...new Set([...file.texts, ...fresh])]);
      });
    plan.add('memory', path, write, { identity: `${path} ${text}`, reason: 'as searchable notes' });
  });
}
