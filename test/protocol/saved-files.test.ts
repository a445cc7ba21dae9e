import { expect, test } from 'vitest';
import { liveADay, mixOf } from '../support/saved-files.ts';
import { CLEAN, POWERSHELL } from '../support/saved-forms.ts';

test('files give the same result however they were saved, and keep their form', { timeout: 240_000 }, async () => {
  const clean = await liveADay(() => CLEAN);
  expect(clean).toMatchObject({
    trust: expect.stringContaining('as the MCP server "café"'),
    chat: { model: 'test-model', key: 'Bearer saved-key-0123456789' },
    recalled: 'The quokka server is in Malmö',
    recipe: expect.stringContaining('+newName(2);'),
    heartbeat: '# Checks\n\n- Is the café open?',
    batch: { ids: ['é'], asked: true, problems: 1 },
  });
  const rules = ['français 🙂', 'in €', 'short names', 'Test first', 'Prefer const', 'No default', 'semicolons'];
  for (const text of [...rules, 'Zoë\n§\nLikes tabs', 'Has a Mac', 'Run make ship.', 'has the rule "git log"'])
    expect(clean.chat.told).toContain(text);
  expect(clean.chat.told).not.toContain('gofmt');
  expect(Object.values(clean.rewritten).join()).toMatch(/other-model.*fresh-key.*green.*ship twice.*paused: true/s);

  expect(await liveADay(() => ({ ...POWERSHELL, blanks: '\t', letters: 'title' }))).toEqual(clean);
  expect(await liveADay(mixOf(1))).toEqual(clean);
});
