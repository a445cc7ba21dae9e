import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { edit, read, shell, write } from '../support/calls.ts';
import { memoryOf, remember } from '../support/memory.ts';
import { together } from '../support/model.ts';
import { createRig } from '../support/rig.ts';
import { filler, isSummaryCall, SUMMARY, textOf } from '../support/small-window.ts';
import { workTreeOf } from '../support/tree.ts';
import { afterRestart, campaign, unlikeAny } from './support/campaign.ts';
import { query } from './support/remains.ts';

const ROUNDS_PER_SESSION = 4;
/** Empty folders that hold these places for a job in the sandbox, and stay after a kill. */
const STAND_INS = ['.knack', '.agents', '.agents/skills', '.claude', '.claude/skills'];
/** It says what Knack is busy with, and is no part of the conversation. */
const PROGRESS = '> Summarising earlier messages…';
const factFor = (number) => `Service ${number} of the shop is watched by the team kestrel${number}x.`;
const isOver = ({ status }) => status === 'completed' || status === 'failed';

/** Takes longer than Knack lets streamed text wait to be stored. */
const slowly = (words, reply) => async (_request, wire) => {
  for (let piece = 0; piece < 12; piece++) {
    wire.delta({ content: `${words} ${piece}. ` });
    await sleep(50);
  }
  return reply;
};

/** The text that had been shown when the last call was. What streams after it may be lost. */
function settledText({ updates }) {
  const settled = updates.slice(0, updates.findLastIndex(({ sessionUpdate }) => sessionUpdate === 'tool_call') + 1);
  return settled
    .flatMap((update) => (update.sessionUpdate === 'agent_message_chunk' ? update.content.text : []))
    .filter((text) => !text.includes(PROGRESS))
    .join('');
}

function expectReplayed(shown, replay) {
  const states = Object.fromEntries(replay.tools.map(({ toolCallId, status }) => [toolCallId, status]));
  const acknowledged = shown.tools.map((tool) => [tool.toolCallId, isOver(tool) ? tool.status : expect.any(String)]);
  expect(states).toMatchObject(Object.fromEntries(acknowledged));
  expect(replay.tools.filter((tool) => !isOver(tool))).toEqual([]);
  expect(replay.text).toContain(settledText(shown));
}

/**
 * Rounds of one turn each, with the model's `repliesFor(number)`. `check(shown, number)` sees the project as the kill
 * left it. Then the session must load with all that was shown, go on, and undo to the original bytes, apart from the
 * files of a cut-off command, which `beyondUndo(shown)` names.
 */
async function turns({ files, mode, window = 2_000_000, repliesFor, check = () => {}, beyondUndo = () => [] }) {
  const config = `mode: ${mode}\nlearning: { daily_reviews: 0 }\nmodels:\n  test-model: { context_window: ${window} }\n`;
  const rig = await createRig({ files, config });
  rig.commit();
  const original = workTreeOf(rig.cwd);
  let sessionId;

  async function round(victim, number) {
    if (number % ROUNDS_PER_SESSION === 0) {
      const editor = await rig.open();
      sessionId = editor.sessionId;
      await editor.kill();
    }
    const words = `Go on, and remember this: ${factFor(number)}`;
    const replies = repliesFor(number);
    let wasHeard = false;
    async function answer(request, wire) {
      wasHeard ||= textOf(request).includes(words);
      const next = isSummaryCall(request) ? SUMMARY : (replies.shift() ?? 'Done.');
      const reply = typeof next === 'function' ? await next(request, wire) : next;
      return { ...(typeof reply === 'string' ? { text: reply } : reply), usage: false };
    }
    rig.model.script(...Array(100).fill(answer));

    const shown = await victim.prompt(sessionId, words);
    replies.length = 0;
    expect(shown.tools.filter(({ status }) => status === 'failed')).toEqual([]);
    check({ rig, original, shown, number });

    await afterRestart(rig, sessionId, async (editor, replay) => {
      expectReplayed(shown, replay);
      if (wasHeard) expect(replay.of('user_message_chunk').map(({ content }) => content.text)).toContain(words);
      const left = workTreeOf(rig.cwd);
      const { stopReason, text } = await editor.prompt('Are you there?');
      expect({ stopReason, text }).toEqual({ stopReason: 'end_turn', text: expect.stringContaining('Done.') });
      expect(unlikeAny(workTreeOf(rig.cwd), left), 'Nothing is run again').toEqual([]);
      const { sessions } = await editor.request('session/list');
      expect(sessions.find((each) => each.sessionId === sessionId)?.title).toBeTruthy();
      await editor.prompt('/undo');
    });
    rig.git('clean', '-qfX');
    for (const name of beyondUndo(shown)) rig.write(name, files[name]);
    expect(unlikeAny(workTreeOf(rig.cwd), original).filter((name) => !STAND_INS.includes(name))).toEqual([]);
  }
  return { rig, round };
}

campaign('turns that stream, edit and remember', 80, () => {
  const files = { 'large.txt': filler('large', 40_000), 'src/a.txt': '\uFEFFone\r\ntwo\r\n', 'b.txt': 'b\n' };
  const made = filler('made', 4000);
  const written = {
    'large.txt': files['large.txt'].replace('large line 7:', 'edited:'),
    'src/a.txt': '\uFEFFone\r\n2\r\n',
    'new/deep/made.txt': made,
    'b.txt': 'replaced\n',
  };
  const remembered = [];
  return turns({
    files,
    mode: 'edit',
    repliesFor: (number) => [
      slowly(`Reading for ${number}`, together(...Object.keys(files).map((name) => read(name, { limit: 10 })))),
      together(edit('large.txt', 'large line 7:', 'edited:'), edit('src/a.txt', 'two', '2')),
      { text: 'Writing.', ...together(write('new/deep/made.txt', made), write('b.txt', 'replaced\n')) },
      remember('memory', factFor(number)),
    ],
    check({ rig, original, shown, number }) {
      const done = shown.tools.filter(isOver);
      for (const [name, after] of Object.entries(written)) {
        const isDone = done.some(({ kind, locations }) => kind === 'edit' && locations[0].path === rig.path(name));
        const now = rig.exists(name) ? rig.read(name) : undefined;
        expect(now === after || (!isDone && now === files[name]), `${name} is whole`).toBe(true);
      }
      const others = unlikeAny(workTreeOf(rig.cwd), original).filter((name) => !(name in written));
      expect(['new', 'new/deep']).toEqual(expect.arrayContaining(others));
      if (done.some(({ title }) => title === 'Remember')) remembered.push(factFor(number));
      const memory = memoryOf(rig);
      const entries = [memory.read('MEMORY.md'), memory.notes()].flatMap((text) => text.split('\n§\n'));
      expect(entries).toEqual(expect.arrayContaining(remembered));
      expect(entries.filter((entry) => !/^(Service \d+ .* kestrel\d+x\.)?$/.test(entry))).toEqual([]);
    },
  });
});

for (const [place, mode] of [
  ['unconfined', 'edit'],
  ['in the sandbox', 'auto'],
]) {
  campaign(`turns with commands ${place}`, 40, () =>
    turns({
      files: { '.gitignore': '*.log\n', 'a.txt': 'a\n' },
      mode,
      repliesFor: () => [
        shell('sleep 600 & sleep 600', { background: true }),
        // `timeout` moves into a process group of its own.
        shell('(timeout 600 sleep 600 > /dev/null 2>&1 &); echo "$KNACK_SANDBOX" >> runs.log; sleep 0.1 | cat'),
        shell("trap '' TERM HUP; timeout 600 sleep 600 | cat", { background: true }),
        write('made.txt', 'made\n'),
      ],
      check({ rig, shown }) {
        if (shown.tools.filter(isOver).length > 1) expect(rig.read('runs.log')).toBe(mode === 'auto' ? '1\n' : '\n');
      },
    }),
  );
}

campaign('turns with commands in a watched repository', 20, () => {
  const files = Object.fromEntries(Array.from({ length: 520 }, (_, index) => [`lib/${index}/file`, 'same\n']));
  const changed = ['lib/1/file', 'lib/2/file', 'lib/3/file', 'lib/4/file'];
  const watches = '$(cat /proc/$PPID/fdinfo/* 2> /dev/null | grep -c ^inotify)';
  return turns({
    files,
    mode: 'edit',
    repliesFor: () => [
      shell(`until [ ${watches} -gt 520 ]; do sleep 0.02; done`),
      ...changed.map((name) => slowly('Changing', shell(`echo changed >> ${name}`))),
      write('made.txt', 'made\n'),
    ],
    beyondUndo: ({ tools }) =>
      changed.filter((name) => tools.some((tool) => tool.title.includes(name) && !isOver(tool))),
  });
});

campaign('turns that compact', 40, () => {
  const names = ['a', 'b', 'c', 'd', 'e', 'f'];
  return turns({
    files: Object.fromEntries(names.map((name) => [name, filler(name, 120)])),
    mode: 'edit',
    window: 8000,
    repliesFor: () => names.map((name) => ({ text: `Reading ${name}. ${filler('thought', 60)}`, ...read(name) })),
    check({ rig, number }) {
      if (number === 0) expect(query(rig, "SELECT 1 FROM events WHERE type = 'compaction'")).not.toEqual([]);
    },
  });
});
