// Full disks and damaged databases, at seeded random places. SEED picks the places; KNACK_SOAK=full tries more of them.
import { cpSync, readdirSync, readFileSync, rmSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { edit, read, shell } from '../support/calls.ts';
import { foldersAside, overwrite, PAGE, SET_ASIDE, settled } from '../support/damage.ts';
import { together } from '../support/model.ts';
import { createRig } from '../support/rig.ts';
import { moveToSmallDisk } from '../support/small-disk.ts';
import { IS_FULL, randomFor } from './support/random.ts';

const FULL = /disk is full.*Free some space/;
const BODY = 'A line that the user wrote.\n'.repeat(700);
const textAt = (version) => `version ${version}\n${BODY}`;
const editFrom = (version) => edit('a.txt', `version ${version}\n`, `version ${version + 1}\n`);

test.each([
  ['the home', 'user', 200],
  ['the workspace', 'cwd', 8],
  ['both', 'root', 200],
])('a disk that fills up under %s', async (name, folder, mostPages) => {
  const random = randomFor(`full ${name}`);
  const rig = await createRig({ files: { 'a.txt': textAt(0), 'b.txt': 'b\n' } });
  rig.commit();
  const disk = await moveToSmallDisk(rig, rig[folder]);
  const editor = await rig.open({ mode: 'edit' });
  const acknowledged = [];
  let failures = 0;

  function version() {
    const text = readFileSync(disk.reach(rig.path('a.txt')), 'utf8');
    const number = Number(text.match(/\d+/)?.[0]);
    expect(text === textAt(number), 'a.txt is whole').toBe(true);
    return number;
  }
  const inEditor = (prompt) =>
    editor.prompt(prompt).then(
      () => void (prompt.startsWith('/') || acknowledged.push(prompt)),
      (error) => error.message,
    );
  async function inTerminal(prompt) {
    const { code, stderr } = await rig.knack(['-p', prompt, '--mode', 'edit']);
    expect(stderr.match(/^\s+at .*/gm), 'a stack trace').toBeNull();
    return code === 0 ? undefined : stderr;
  }

  for (let round = 0; round < (IS_FULL ? 60 : 4); round++) {
    // A log that has room to spare would hide the full disk.
    disk.emptyLog();
    const before = version();
    const pages = round === 0 ? 0 : random.below(mostPages);
    const steps = [together(read('a.txt'), read('b.txt')), editFrom(before), shell('cat a.txt a.txt'), 'Changed.'];
    const at = round === 0 ? 1 : random.below(steps.length + 1) - 1;
    const fillingFirst = (reply) => () => disk.fill(pages) ?? reply;
    rig.model.script(...steps.map((reply, index) => (index === at ? fillingFirst(reply) : reply)));
    if (at < 0) disk.fill(pages);
    const failure = await random.pick([inEditor, inEditor, inTerminal])(`Round ${round}.`);
    if (failure) expect(failure, `round ${round}`).toMatch(FULL);
    else if (version() === before) expect(rig.model.results().at(-2), `round ${round}`).toMatch(FULL);
    if (failure || version() === before) failures++;
    expect([before, before + 1]).toContain(version());

    disk.empty();
    const now = version();
    rig.model.script(read('a.txt'), editFrom(now));
    expect(await inEditor(`After round ${round}.`)).toBeUndefined();
    expect(version()).toBe(now + 1);
    disk.fill(random.below(8));
    expect((await inEditor('/undo')) ?? 'The disk is full. Free some space').toMatch(FULL);
    expect([now, now + 1]).toContain(version());
    disk.empty();
    expect(readdirSync(disk.reach(rig.cwd)).sort()).toEqual(['.git', 'a.txt', 'b.txt']);
  }

  const { stdout } = await rig.knack(['sessions', 'export', editor.sessionId]);
  expect(acknowledged.filter((prompt) => !stdout.includes(prompt))).toEqual([]);
  expect((await rig.knack(['doctor'])).stdout).toMatch(/ok +storage/);
  expect(foldersAside(disk.reach(rig.home))).toEqual([]);
  expect(failures).toBeGreaterThan(0);
  console.log(`${name}: the disk stopped ${failures} turns`);
});

const noise = (random, length) => Buffer.from(Array.from({ length }, () => random.below(256)));
const DAMAGES = {
  header: (path, random) => overwrite(path, 0, noise(random, 100)),
  truncation: (path, random) => truncateSync(path, 1 + random.below(statSync(path).size - PAGE)),
  pages(path, random) {
    for (let count = 1 + random.below(4); count > 0; count--)
      overwrite(path, random.below(statSync(path).size / PAGE) * PAGE, noise(random, PAGE));
  },
  log: (path, random) => overwrite(`${path}-wal`, random.below(statSync(`${path}-wal`).size * 0.8), noise(random, 512)),
};

/** It may fail once for meeting the damage, and once for a session that was lost. */
async function goOn(editor) {
  for (let attempt = 0; ; attempt++) {
    try {
      if (!editor.sessionId) await editor.newSession();
      return await editor.prompt('Go on');
    } catch (error) {
      expect(error.message).toMatch(new RegExp(`${SET_ASIDE.source}|There is no session|has a damaged event`));
      expect(attempt).toBeLessThan(2);
      if (!SET_ASIDE.test(error.message)) editor.sessionId = undefined;
    }
  }
}

test.each(Object.keys(DAMAGES))('damage to a database: %s', async (kind) => {
  const random = randomFor(`damage ${kind}`);
  const rig = await createRig({ files: { 'a.txt': textAt(0) } });
  const database = join(rig.home, 'state.db');
  const sound = join(rig.root, 'sound');
  const writer = await rig.open({ mode: 'edit' });
  const sessions = [];
  for (let turn = 0; turn < 12; turn++) {
    if (turn % 3 === 0) sessions.push((await writer.newSession()).sessionId);
    rig.model.script(read('a.txt'), editFrom(turn), 'Changed. '.repeat(random.below(300) + 1));
    await writer.prompt(`Turn ${turn}`);
    if (turn === 9) settled(database);
  }
  await writer.kill();
  cpSync(rig.home, sound, { recursive: true });
  let setAside = 0;
  let loaded = 0;

  for (let round = 0; round < (IS_FULL ? 12 : 2); round++) {
    rmSync(rig.home, { recursive: true });
    cpSync(sound, rig.home, { recursive: true });
    rig.write('a.txt', textAt(12));
    const editors = [rig.start(), rig.start(), rig.start()];
    await Promise.all(editors.map((editor) => editor.initialize()));
    // A process that has the log open does not read it again.
    const isInUse = kind !== 'log' && round % 2 === 1;
    if (isInUse) await Promise.all(editors.map((editor) => editor.newSession()));
    if (kind !== 'log') settled(database);
    DAMAGES[kind](database, random);
    const { ino } = statSync(database);

    await Promise.all(editors.map(goOn));
    await rig.knack(['doctor']);
    const aside = foldersAside(rig.home);
    expect(aside.map((folder) => statSync(join(folder, 'state.db')).ino)).toEqual(aside.length > 0 ? [ino] : []);
    if (kind === 'log' || (!isInUse && kind !== 'pages')) expect(aside, `round ${round}`).toHaveLength(1);
    setAside += aside.length;
    for (const editor of editors) {
      await goOn(editor);
      const told = editor.frames.some((frame) => SET_ASIDE.test(JSON.stringify(frame)));
      expect(told, `round ${round}`).toBe(aside.length > 0);
    }

    for (const session of sessions) {
      const failure = await editors[0].load(session).then(
        () => undefined,
        (error) => error.message,
      );
      if (failure) expect(failure, `round ${round}`).toMatch(/There is no session|has a damaged event/);
      else expect((await editors[0].prompt('And you?')).stopReason).toBe('end_turn');
      if (!failure) loaded++;
    }
    await rig.knack(['undo']);
    expect(Array.from({ length: 13 }, (_, version) => textAt(version)).includes(rig.read('a.txt'))).toBe(true);
    await Promise.all(editors.map((editor) => editor.kill()));
    expect(settled(database, 'PRAGMA integrity_check'), `round ${round}`).toEqual(['ok']);
  }
  console.log(`${kind}: set aside ${setAside} times, and ${loaded} earlier sessions went on`);
});
