import { expect } from 'vitest';
import { edit, read, shell, write } from '../support/calls.ts';
import { together } from '../support/model.ts';
import { createRig } from '../support/rig.ts';
import { filler } from '../support/small-window.ts';
import { workTreeOf } from '../support/tree.ts';
import { afterRestart, campaign, checkpoint, unlikeAny } from './support/campaign.ts';
import { query } from './support/remains.ts';

const FILES = {
  'large.txt': filler('large', 20_000),
  'crlf.txt': '\uFEFFone\r\ntwo\r\n',
  'shared.txt': filler('shared', 20),
  'gone/binary.dat': Buffer.from([0, 255, 1, 254]),
  'run.sh': 'echo run\n',
};
const EDITS = together(
  ...['large.txt', 'crlf.txt', 'shared.txt'].map((name) => read(name, { limit: 5 })),
  edit('large.txt', 'large line 3:', 'edited:'),
  edit('crlf.txt', 'two', '2'),
  edit('shared.txt', 'shared line 2:', 'edited:'),
  write('new/deep/made.txt', 'made\n'),
);
const MORE = together(shell('rm gone/binary.dat && chmod +x run.sh'), edit('crlf.txt', 'one', '1'));

/** A session that has changed six files in these turns, after which the user has edited one of them too. */
async function changedProject(...turns) {
  const rig = await createRig({ files: FILES, config: 'mode: edit\nlearning: { daily_reviews: 0 }\n' });
  rig.commit();
  const ownLine = 'A line by the user\n';
  rig.write('shared.txt', FILES['shared.txt'] + ownLine);
  const undone = workTreeOf(rig.cwd);
  rig.write('shared.txt', FILES['shared.txt']);
  const editor = await rig.open();
  for (const replies of turns) {
    rig.model.script(...replies);
    const { tools } = await editor.prompt('Change them');
    expect(tools.filter(({ status }) => status !== 'completed')).toEqual([]);
  }
  await editor.kill();
  rig.write('shared.txt', rig.read('shared.txt') + ownLine);
  const trees = { undo: undone, redo: workTreeOf(rig.cwd) };
  return {
    rig,
    sessionId: editor.sessionId,
    resetHome: checkpoint(rig.home),
    /** The user edits the very line that Knack did. */
    clash() {
      rig.write('shared.txt', rig.read('shared.txt').replace('edited:', 'edited again:'));
      trees.redo = workTreeOf(rig.cwd);
    },
    expectWhole: () => expect(unlikeAny(workTreeOf(rig.cwd), trees.undo, trees.redo)).toEqual([]),
    expectAfter: (direction) => expect(unlikeAny(workTreeOf(rig.cwd), trees[direction])).toEqual([]),
  };
}

const notesIn = (rig) =>
  query(rig, "SELECT 1 FROM events WHERE type = 'note' AND data LIKE '%your changes to:%'").length;

/** The model is told once, however often the work was begun. Only one that was never reported may go untold. */
function expectTold(notes, wasReported) {
  expect(wasReported ? [1] : [0, 1]).toContain(notes);
}

const directionOf = (round) => (round % 2 === 0 ? 'undo' : 'redo');

campaign('/undo and /redo', 35, async () => {
  const { rig, sessionId, expectWhole, expectAfter } = await changedProject([EDITS, MORE]);
  async function round(victim, number) {
    const direction = directionOf(number);
    const notes = notesIn(rig);
    const { text } = await victim.prompt(sessionId, `/${direction}`);
    if (text) expectAfter(direction);
    else expectWhole();
    await afterRestart(rig, sessionId, async (editor, replay) => {
      expect(replay.text).toContain(text);
      await editor.prompt(`/${direction}`);
      expectAfter(direction);
      expect((await editor.prompt('Are you there?')).text).toBe('Done.');
    });
    expectTold(notesIn(rig) - notes, text);
  }
  return { rig, round };
});

campaign('knack undo --force and redo', 35, async () => {
  const { rig, expectWhole, expectAfter, clash } = await changedProject([EDITS, MORE]);
  clash();
  async function round(victim, number) {
    const direction = directionOf(number);
    const notes = notesIn(rig);
    const command = direction === 'undo' ? ['undo', '--force'] : ['redo'];
    await victim.run(...command);
    expectWhole();
    expect(await rig.knack(command)).toMatchObject({ code: 0, stderr: '' });
    expectAfter(direction);
    expectTold(notesIn(rig) - notes, victim.finishedIn !== undefined);
  }
  return { rig, round };
});

campaign('/rewind', 30, async () => {
  const { rig, sessionId, resetHome, expectWhole, expectAfter } = await changedProject([EDITS], [MORE]);
  async function round(victim) {
    resetHome();
    const { text } = await victim.prompt(sessionId, '/rewind 1 confirm');
    if (text) expectAfter('undo');
    else expectWhole();
    await afterRestart(rig, sessionId, async (editor, replay) => {
      if (text) expect(replay.tools).toEqual([]);
      await editor.prompt('/rewind 1 confirm');
      expectAfter('undo');
      await editor.prompt('/redo');
      // A rewind that was made in two goes is taken back in two.
      if (!text) await editor.prompt('/redo');
      expectAfter('redo');
      await editor.prompt('Are you there?');
      expect(rig.model.results()).toHaveLength(EDITS.calls.length + MORE.calls.length);
    });
  }
  return { rig, round };
});
