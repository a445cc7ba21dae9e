// What `knack cron`, `/cron` and the schedule tool do.
import { KnackError } from '../../config/errors.ts';
import { realPath } from '../../policy/paths.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { describeItem } from '../inbox-actions.ts';
import { PLAIN, type Report, shortTime, type Voice } from '../inbox-voice.ts';
import { findHold } from './allowance.ts';
import { Calendar } from './calendar.ts';
import { type Draft, draftOf, folderOf, heartbeatName, heartbeatWish, type Wish } from './draft.ts';
import type { Schedule } from './entry.ts';
import { entryText, type Problem, ScheduleFile } from './file.ts';
import { HEARTBEAT_FILE } from './heartbeat.ts';
import { Runner } from './runner.ts';
import { describeRun, describeStatus, describeTerms, type Standing, statusOf } from './wording.ts';

const RUNS_SHOWN = 10;
const WHO_TICKS = `Schedules run while Knack is open in an editor, or ${PLAIN.command('daemon')} is running.`;

const iso = (time: number | null) => (time === null ? null : new Date(time).toISOString());

export class ScheduleActions {
  private readonly file: ScheduleFile;
  private readonly calendar: Calendar;
  private readonly runner: Runner;

  constructor(
    private readonly runtime: Runtime,
    private readonly voice: Voice,
    private readonly cwd: string,
  ) {
    this.file = new ScheduleFile(runtime.home);
    this.calendar = new Calendar(runtime.store);
    this.runner = new Runner(runtime, this.file);
  }

  async list(): Promise<Report> {
    const { heading, prose, code, command } = this.voice;
    const { schedules, problems } = this.file.read();
    const standings = schedules.map((schedule) => this.standingOf(schedule));
    const lines = standings.map((standing) => {
      const { schedule, lastRun } = standing;
      const last = lastRun?.outcome ? `; last run ${shortTime(lastRun.startedAt)}, ${lastRun.outcome}` : '';
      return `- ${heading(schedule.name)}: ${code(schedule.timing.text)} in ${code(schedule.folder)}; ${describeStatus(standing)}${last}`;
    });
    lines.push(...problems.map((problem) => `- ${prose(this.describeProblem(problem))}`));
    const hold = schedules.length > 0 ? await findHold(this.runtime) : undefined;
    const closing = hold ? prose(`No run starts for now. ${hold.text}`) : WHO_TICKS;
    return {
      text:
        lines.length > 0
          ? `${lines.join('\n')}\n\n${closing}`
          : `There are no schedules. Add one with ${command('cron add')}, or in ${code(this.file.path)}.`,
      data: { file: this.file.path, schedules: standings.map((each) => this.dataOf(each)), problems },
    };
  }

  show(name: string): Report {
    const { block, prose } = this.voice;
    const standing = this.standingOf(this.find(name));
    const { schedule, state } = standing;
    const runs = this.runtime.store.schedules.runs(schedule.name, RUNS_SHOWN);
    const parts = [
      block(this.file.textOf(schedule.name)?.trimEnd() ?? ''),
      `Status: ${describeStatus(standing)}.\n${describeTerms(schedule, state.halt ? null : state.nextAt)}`,
      runs.map((run) => `- ${prose(describeRun(run))}`).join('\n') || 'It has not run yet.',
    ];
    const history = runs.map((run) => ({ ...run, startedAt: iso(run.startedAt) }));
    return { text: parts.join('\n\n'), data: { ...this.dataOf(standing), runs: history } };
  }

  /** Checks a wish, and changes nothing. */
  draft(name: string, wish: Wish): Draft & { preview: string } {
    const draft = draftOf(name, wish, this.cwd);
    const { schedule, entry } = draft;
    this.file.assertRoomFor(schedule.name);
    const terms = describeTerms(schedule, schedule.timing.after(Date.now()));
    return { ...draft, preview: `${entryText(schedule.name, entry)}\n${terms}` };
  }

  async add({ schedule, entry }: Draft): Promise<Report> {
    const { name, isPaused } = schedule;
    await this.file.add(name, entry);
    this.runtime.store.schedules.forget(name);
    const state = this.calendar.advance(schedule);
    // An approval can take so long that the time of a single run passes.
    if (state.nextAt === null && !isPaused) this.calendar.advance(schedule, { nextAt: schedule.timing.after(0) });
    const added = `Added ${name}${isPaused ? ', paused,' : ''} to ${this.voice.code(this.file.path)}.`;
    const results = `Results go to ${this.voice.command('inbox')}.`;
    return this.about(schedule, `${added}\n${describeTerms(schedule, state.nextAt)}\n${WHO_TICKS} ${results}`);
  }

  async addHeartbeat(wish: Wish): Promise<Report> {
    const folder = folderOf(wish, this.cwd);
    const { schedules } = this.file.read();
    const known = schedules.find((each) => !each.prompt && realPath(each.folder) === realPath(folder));
    if (known) {
      const remove = this.voice.command(`cron remove ${known.name}`);
      const text = `This folder has a heartbeat, ${known.timing.text}. Edit it in ${this.file.path}, or end it with ${remove}.`;
      throw new KnackError('invalid', text);
    }
    let name = heartbeatName(folder);
    for (let copy = 2; this.file.textOf(name); copy++) name = `${heartbeatName(folder)}-${copy}`;
    const { text, data } = await this.add(this.draft(name, heartbeatWish(wish)));
    return { text: `${text}\nIt checks what ${HEARTBEAT_FILE} lists, and costs nothing while that is empty.`, data };
  }

  async pause(name: string): Promise<Report> {
    await this.file.setPaused(this.find(name).name, true);
    const schedule = this.find(name);
    return this.about(schedule, `Paused ${schedule.name}.${this.stillOn(schedule.name)}`);
  }

  /** The times that passed while it was paused are not made up for. */
  async resume(name: string): Promise<Report> {
    const before = this.standingOf(this.find(name));
    if (!before.schedule.isPaused && !before.state.halt)
      return this.about(before.schedule, `${before.schedule.name} is not paused.`);
    await this.file.setPaused(before.schedule.name, false);
    const schedule = this.find(name);
    const { nextAt } = this.calendar.advance(schedule, { failures: 0, halt: null });
    const passed = `Its time has passed: ${this.voice.command(`cron run ${schedule.name}`)} runs it now.`;
    return this.about(
      schedule,
      `Resumed ${schedule.name}. ${nextAt ? `It runs next at ${shortTime(nextAt)}.` : passed}`,
    );
  }

  /** An entry with a mistake can be removed too. */
  async remove(given: string): Promise<Report> {
    const name = given.toLowerCase();
    if (this.file.textOf(name) === undefined) throw this.notFound(given);
    await this.file.remove(name);
    this.runtime.store.schedules.forget(name);
    return { text: `Removed ${this.voice.prose(name)}.${this.stillOn(name)}`, data: { removed: name } };
  }

  async run(name: string, signal: AbortSignal): Promise<Report> {
    const { schedule } = this.standingOf(this.find(name));
    const { run, item } = (await this.runner.runNow(schedule, signal)) ?? {};
    if (item) this.runtime.store.inbox.markRead([item.id]);
    return {
      text: item ? describeItem(item, this.voice) : (run?.reason ?? 'Nothing needs your attention.'),
      data: { ...run, startedAt: iso(run?.startedAt ?? null), report: item?.body ?? null },
      failed: run?.outcome === 'failed',
    };
  }

  private find(given: string): Schedule {
    const { schedules, problems } = this.file.read();
    const isIt = ({ name }: { name: string }) => name === given.toLowerCase();
    const schedule = schedules.find(isIt);
    const problem = problems.find(isIt);
    if (schedule) return schedule;
    throw problem ? new KnackError('invalid', this.describeProblem(problem)) : this.notFound(given);
  }

  private stillOn(name: string): string {
    return this.runner.isRunning(name) ? ' The run that is under way will finish.' : '';
  }

  private notFound(name: string): KnackError {
    const shown = JSON.stringify(name.slice(0, 80));
    return new KnackError('not_found', `There is no schedule ${shown}. See ${this.voice.command('cron list')}.`);
  }

  private describeProblem({ name, line, message }: Problem): string {
    return `${name} cannot run (${this.file.path}:${line}): ${message}.`;
  }

  private standingOf(schedule: Schedule): Standing {
    return {
      schedule,
      state: this.calendar.stateOf(schedule, this.file.read().savedAt),
      isRunning: this.runner.isRunning(schedule.name),
      lastRun: this.runtime.store.schedules.runs(schedule.name, 1)[0],
    };
  }

  private about(schedule: Schedule, text: string): Report {
    return { text, data: this.dataOf(this.standingOf(schedule)) };
  }

  private dataOf(standing: Standing) {
    const { schedule, state, lastRun } = standing;
    const { name, timing, folder, prompt = null, mode, budget } = schedule;
    return {
      name,
      when: timing.text,
      folder,
      prompt,
      mode,
      budget,
      state: statusOf(standing),
      nextRun: state.halt ? null : iso(state.nextAt),
      failures: state.failures,
      lastOutcome: lastRun?.outcome ?? null,
    };
  }
}
