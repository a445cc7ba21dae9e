// `knack skills eval`: replays a skill's episodes with it and without it, and runs the check that each recorded.
import { rmSync } from 'node:fs';
import { isAbsolute, join, relative } from 'node:path';
import { KnackError } from '../../config/errors.ts';
import type { Settings } from '../../config/settings.ts';
import type { CommandStep } from '../../learning/episode.ts';
import { readEpisode } from '../../learning/observer.ts';
import { checkOf } from '../../learning/signals.ts';
import { formatCost } from '../../models/prices.ts';
import { isInside } from '../../policy/paths.ts';
import { writeFiles } from '../../skills/folders.ts';
import { closureOf } from '../../skills/library.ts';
import { isShared, type Skill } from '../../skills/skill.ts';
import type { EpisodeRow } from '../../store/episodes.ts';
import { codeSpan } from '../markdown.ts';
import type { Runtime } from '../runtime.ts';
import { Session } from '../session.ts';
import { asTitle } from '../turn/title.ts';
import type { Workbench } from '../workbench.ts';
import { inScratch, type Scratch } from './scratch-run.ts';
import type { Outcome } from './skill-actions.ts';

interface Task {
  row: EpisodeRow;
  request: string;
  check: CommandStep;
}

interface Run {
  success: boolean;
  steps: number;
  tokens: number;
  cost: number | null;
}

export interface EvaluationParts {
  runtime: Runtime;
  bench: Workbench;
  settings: Settings;
  signal: AbortSignal;
  progress(text: string): void;
}

function totalOf(runs: Run[]) {
  const sum = (pick: (run: Run) => number) => runs.reduce((total, run) => total + pick(run), 0);
  const cost = runs.every((run) => run.cost === null) ? null : sum((run) => run.cost ?? 0);
  return {
    runs: runs.length,
    successes: sum((run) => Number(run.success)),
    steps: sum((run) => run.steps),
    tokens: sum((run) => run.tokens),
    cost,
  };
}

export class Evaluation {
  private readonly skill: Skill;

  constructor(
    private readonly parts: EvaluationParts,
    name: string,
  ) {
    this.skill = parts.bench.skills.library.refresh().get(name);
  }

  async run(limit: number): Promise<Outcome> {
    const { bench, progress } = this.parts;
    const { name } = this.skill;
    const tasks = this.tasks().slice(0, limit);
    if (tasks.length === 0)
      throw new KnackError(
        'not_found',
        `${name} has no episode with a command that passed. Use it in a session that runs a check first.`,
      );
    if (!bench.skills.library.isTrusted(this.skill))
      throw new KnackError('invalid', `${name} runs nothing until you trust it. See \`knack trust\`.`);
    if (!(await bench.commands.canConfine()))
      throw new KnackError('failed', 'A replay runs commands unasked, so it needs the sandbox. See `knack doctor`.');

    const episodes = [];
    for (const [index, task] of tasks.entries()) {
      const title = asTitle(task.request);
      progress(`Replaying ${index + 1} of ${tasks.length}, with and without ${name}: ${title}`);
      const passesUntouched = (await this.replay(task, 'untouched')).success;
      const runs = { with: await this.replay(task, 'with'), without: await this.replay(task, 'without') };
      episodes.push({ session: task.row.session, title, check: task.check.command, passesUntouched, ...runs });
    }
    const totals = {
      with: totalOf(episodes.map((each) => each.with)),
      without: totalOf(episodes.map((each) => each.without)),
    };
    const row = (label: string, { runs, successes, steps, tokens, cost }: ReturnType<typeof totalOf>) =>
      `| ${label} | ${successes} of ${runs} | ${steps} | ${tokens} | ${formatCost(cost)} |`;
    const hollow = episodes
      .filter(({ passesUntouched }) => passesUntouched)
      .map(
        ({ check }) =>
          `${codeSpan(check)} passes before any work is done, so only steps and tokens say anything there.`,
      );
    const table = [
      '| | Success | Steps | Tokens | Cost |',
      '| --- | --- | --- | --- | --- |',
      row(`With ${name}`, totals.with),
      row('Without', totals.without),
    ];
    return { text: [table.join('\n'), ...new Set(hollow)].join('\n\n'), data: { name, ...totals, episodes } };
  }

  private tasks(): Task[] {
    const { store } = this.parts.runtime;
    return store.episodes.ofSkill(store.skills.versions(this.skill.folder).map(({ hash }) => hash)).flatMap((row) => {
      const { episode } = readEpisode(store, row);
      const check = checkOf(episode);
      // The words after a slash command are the request. The command itself would give the skill away.
      const words = episode.called.length > 0 ? episode.request.replace(/^\/\S+\s*/, '') : episode.request;
      const request = [words || this.skill.description, ...episode.attached].join('\n');
      return check ? { row, request, check } : [];
    });
  }

  private replay({ row, request, check }: Task, arm: 'with' | 'without' | 'untouched'): Promise<Run> {
    const { runtime, bench, settings, signal } = this.parts;
    return inScratch(runtime, bench, settings, row, async (scratch) => {
      this.stock(scratch, arm === 'with');
      const session = await Session.create(scratch.runtime, scratch.cwd, () => ({ onEvent() {} }));
      const cancel = () => session.cancel();
      signal.addEventListener('abort', cancel);
      try {
        const text = arm === 'with' && this.skill.kind === 'guide' ? `/${this.skill.name} ${request}` : request;
        if (arm !== 'untouched') await session.prompt([{ type: 'text', text }]);
        signal.throwIfAborted();
        const steps = session.log.history().filter(({ type }) => type === 'reply').length;
        const { tokens, cost } = scratch.runtime.usage;
        return { success: await this.passes(check, await session.bench(), scratch), steps, tokens, cost };
      } finally {
        signal.removeEventListener('abort', cancel);
        await session.close();
      }
    });
  }

  /** Both arms have what the skill builds on. Only one has the skill, in its present version. */
  private stock({ runtime, root }: Scratch, hasSkill: boolean): void {
    const { library } = this.parts.bench.skills;
    const { repository } = library.project;
    for (const each of closureOf(this.skill, library.catalogue)) {
      for (const { folder } of [each, ...library.hiddenBy(each)].filter(isShared))
        if (isInside(repository, folder))
          rmSync(join(root, relative(repository, folder)), { recursive: true, force: true });
      if (hasSkill || each !== this.skill)
        writeFiles(join(runtime.home.skills, each.name), new Map(), library.filesOf(each));
    }
  }

  private async passes({ command, cwd = '.' }: CommandStep, bench: Workbench, scratch: Scratch): Promise<boolean> {
    const { signal, settings } = this.parts;
    const { repository } = this.parts.bench.workspace.project;
    const folder = isAbsolute(cwd) ? join(scratch.root, relative(repository, cwd)) : join(scratch.cwd, cwd);
    const request = { command: command.replaceAll(repository, scratch.root), cwd: folder, isJob: false };
    const { job, finish } = await bench.commands.start(request, bench.callerFor('Check', signal));
    await job.wait(settings.config.shell.timeout_seconds, signal);
    const isPassed = job.exit?.code === 0;
    if (!job.exit) await job.stop();
    await finish();
    return isPassed;
  }
}
