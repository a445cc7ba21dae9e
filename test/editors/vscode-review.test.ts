import { expect, test } from 'vitest';
import { edit, read, write } from '../support/calls.ts';
import { together } from '../support/model.ts';
import { createRig } from '../support/rig.ts';
import { jsonOf } from '../support/skills.ts';
import { startVsCode } from './vscode.ts';

const NAMES = ['one', 'two', 'three', 'four', 'five', 'six', 'seven', 'eight', 'nine'];
const LIST = NAMES.map((name) => `item ${name}\r\n`).join('');

test('each hunk and each file is kept or rejected, and the server hears of it', async () => {
  const rig = await createRig({ files: { 'list.txt': `\uFEFF${LIST}` }, config: 'mode: edit\n' });
  const code = await startVsCode(rig);
  const { chat, page } = code;
  await code.showChat();
  rig.model.script(
    together(
      ...['two', 'five', 'eight'].map((name) => edit('list.txt', name, name.toUpperCase())),
      write('new.txt', 'New\n'),
    ),
  );
  await code.say('Shout');
  await chat.getByTitle('Review list.txt').click();
  const lenses = (title) => page.locator('.monaco-diff-editor .codelens-decoration a:visible', { hasText: title });
  await expect.poll(() => lenses('Reject').count()).toBe(3);
  await code.screenshot('review');

  await lenses('Reject').nth(1).click();
  const expected = `\uFEFF${LIST.replace('two', 'TWO').replace('eight', 'EIGHT')}`;
  await expect.poll(() => rig.read('list.txt')).toBe(expected);
  await expect.poll(() => lenses('Keep').count()).toBe(2);
  await page.locator('.monaco-diff-editor .modified .view-line', { hasText: /TWO/ }).click();
  await page.keyboard.press('Control+Alt+y');
  await expect.poll(() => lenses('Keep').count()).toBe(1);
  await page.getByRole('button', { name: 'Keep Changes in File' }).click();
  await page.locator('.tab.active', { hasText: "new.txt (Knack's changes)" }).waitFor();
  await code.button('Reject all').click();
  await chat.getByLabel('Changes to review').waitFor({ state: 'detached' });
  expect([rig.read('list.txt'), rig.exists('new.txt')]).toEqual([expected, false]);

  const [{ id }] = (await jsonOf(rig, ['sessions'])).sessions;
  const { events } = await jsonOf(rig, ['sessions', 'export', id]);
  expect(events.filter(({ type }) => type === 'verdict').map(({ after, kept }) => [after, kept])).toEqual([
    ['item FIVE', false],
    ['item TWO', true],
    ['item EIGHT', true],
    ['New', false],
  ]);
});

test('the agent sees unsaved text, and hears of the problems that its edit caused and no others', async () => {
  const source =
    "export const old: number = 'wrong';\nexport function double(value: number) {\n  return value * 2;\n}\n";
  const files = {
    'math.ts': source,
    'use.ts': "import { double } from './math';\ndouble(2);\n",
    'tsconfig.json': '{}',
  };
  const rig = await createRig({ files, config: 'mode: edit\n' });
  const code = await startVsCode(rig, { settings: { 'knack.problemsWait': 8000 } });
  await code.open('use.ts');
  await code.open('math.ts');
  await code.page.locator('.squiggly-error').waitFor();
  await code.page.keyboard.type('/* unsaved */\n');
  await code.showChat();
  rig.model.script(read('math.ts'), edit('math.ts', 'value: number', 'value: string'));
  await code.say('Take a string');
  await code.shows('Done.');

  const [seen, edited] = rig.model.results();
  expect(seen).toContain('/* unsaved */');
  expect(edited).toMatch(/math\.ts:4: error \(ts\): The left-hand side/);
  expect(edited).toMatch(/use\.ts:2: error \(ts\): Argument of type 'number'/);
  expect(edited).not.toContain('math.ts:2');
  expect(rig.read('math.ts')).toBe(`/* unsaved */\n${source.replace('value: number', 'value: string')}`);
});

test('a commit made outside the editor empties the list', async () => {
  const rig = await createRig({ files: { 'list.txt': LIST }, config: 'mode: edit\n' });
  rig.commit();
  const code = await startVsCode(rig);
  await code.showChat();
  rig.model.script(edit('list.txt', 'two', 'TWO'));
  await code.say('Shout');
  await code.chat.getByTitle('Review list.txt').waitFor();
  await code.idle();
  // The reflog counts whole seconds.
  await code.page.waitForTimeout(1100);
  rig.commit();
  await code.chat.getByLabel('Changes to review').waitFor({ state: 'detached' });
});
