import { homedir } from 'node:os';
import { type Entry, scheduleOf } from '../jobs/schedules/entry.ts';
import { ScheduleFile } from '../jobs/schedules/file.ts';
import { withoutSecrets } from '../memory/screening.ts';
import type { Plan } from './plan.ts';
import { type Fields, fieldsOf, textOf } from './source.ts';

/** A job as a schedule with what it loses on the way, or the reason why it cannot be one. */
export type Translation = { entry: Partial<Entry>; losses: unknown[] } | string;

const slugOf = (name: string) =>
  name
    .toLowerCase()
    .replace(/[^a-z0-9_]+/g, '-')
    .slice(0, 56)
    .replace(/^[-_]+|-+$/g, '') || 'job';

/** Schedules arrive paused and read-only, since the other program may still be running them. */
export function planSchedules(plan: Plan, jobs: unknown[], translate: (job: Fields) => Translation): void {
  const file = new ScheduleFile(plan.runtime.home);
  const names = new Set<string>();
  for (const [index, job] of jobs.map(fieldsOf).entries()) {
    const title = textOf(job.name) ?? textOf(job.id) ?? `job ${index + 1}`;
    plan.attempt('schedule', title, () => {
      const translation = translate(job);
      if (typeof translation === 'string') return plan.leave('schedule', title, translation);
      const name = names.has(slugOf(title)) ? `${slugOf(title)}-${index + 1}` : slugOf(title);
      names.add(name);
      const { folder = homedir(), prompt = '', ...when } = translation.entry;
      const entry = { ...when, folder, prompt: withoutSecrets(prompt, plan.secrets), paused: true };
      const schedule = scheduleOf(name, entry);
      if (schedule.timing.after(Date.now()) === null) return plan.leave('schedule', title, 'its time has passed');
      const identity = textOf(job.id) ?? name;
      if (file.textOf(name)) {
        const own = file.read().schedules.find((each) => each.name === name);
        return plan.taken('schedule', name, JSON.stringify(own) === JSON.stringify(schedule), identity);
      }
      const losses = translation.losses.flatMap((loss) => textOf(loss) ?? []);
      const reason = `paused, read-only, in ${folder}${losses.length > 0 ? `; without its ${losses.join(', ')}` : ''}`;
      plan.add('schedule', name, () => file.add(name, entry), { identity, reason });
    });
  }
}
