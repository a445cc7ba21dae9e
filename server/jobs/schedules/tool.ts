import * as z from 'zod/mini';
import { defineTool, described, type Tool } from '../../agent/tool.ts';
import { KnackError } from '../../config/errors.ts';
import { withoutUnseen } from '../../policy/untrusted.ts';
import type { OpenSession } from '../../runtime/open-session.ts';
import { PLAIN } from '../inbox-voice.ts';
import { MAX_PROMPT_CHARS, RUN_MODES } from './entry.ts';
import { localZone } from './timing.ts';

const REASONS = {
  add: 'a schedule spends money later, with nobody watching',
  resume: 'a schedule spends money later, with nobody watching',
  pause: 'this changes your schedules',
  remove: 'this changes your schedules',
};

const text = (description: string) => z.optional(described(z.string().check(z.maxLength(200)), description));

const input = z.object({
  action: z.enum(['list', 'add', 'pause', 'resume', 'remove']),
  name: text('Short, such as nightly-tests'),
  prompt: z.optional(
    described(z.string().check(z.maxLength(MAX_PROMPT_CHARS)), 'Complete in itself: a run knows nothing of this chat'),
  ),
  in: text('Once, after a delay such as 30m'),
  at: text('Once, at 09:00 or 2027-03-28 09:00'),
  every: text('An interval such as 2h or 1d'),
  cron: text('Five fields, such as 0 9 * * 1-5'),
  timezone: text("An IANA name, if not the user's own"),
  mode: z.optional(
    described(z.enum(RUN_MODES), 'plan (default) only reads; edit also edits, on a branch; auto also runs any command'),
  ),
  max_cost: z.optional(described(z.number(), 'US dollars for each run')),
});

/** The model has no other clock. */
function now(): string {
  return `${new Date().toLocaleString('en-GB', { dateStyle: 'full', timeStyle: 'short' })} (${localZone()})`;
}

export function scheduleTool({ runtime, project }: OpenSession): Tool {
  return defineTool({
    name: 'schedule',
    description:
      'Schedule a job or reminder for later, once or recurring (cron, hourly, daily, weekly), when the user asks. ' +
      `Results go to their inbox. add needs name, prompt and one of in, at, every, cron. It is ${now()}.`,
    input,
    card: ({ action, name = '' }) => ({ title: `Schedules: ${action} ${name}`.trim(), kind: 'other', locations: [] }),
    async run({ action, name, prompt, ...rest }, { permit }) {
      const { ScheduleActions } = await import('./actions.ts');
      const actions = new ScheduleActions(runtime, PLAIN, project.cwd);
      if (action === 'list') return { ok: true, output: (await actions.list()).text };
      if (!name) throw new KnackError('invalid', `${action} needs a name.`);

      const ask = (detail: string) =>
        permit({
          kind: 'service',
          subject: `${action} the schedule ${name}`,
          detail,
          judge: () => ({ decision: 'ask', reason: REASONS[action], always: [] }),
        });
      if (action !== 'add') {
        await ask(actions.show(name).text);
        return { ok: true, output: (await actions[action](name)).text };
      }
      // Models fill in the keys that they do not need with empty text.
      const wish = Object.fromEntries(Object.entries(rest).filter(([, value]) => value !== ''));
      const draft = actions.draft(name, { ...wish, prompt: prompt && withoutUnseen(prompt) });
      await ask(draft.preview);
      return { ok: true, output: (await actions.add(draft)).text };
    },
  });
}
