// Jobs and approvals, which earlier versions of OpenClaw keep in JSON files and later ones in SQLite.
import { basename, isAbsolute, join } from 'node:path';
import { readDatabase } from './database-copy.ts';
import type { Plan } from './plan.ts';
import { planSchedules, type Translation } from './schedules.ts';
import type { SettingsImport } from './settings.ts';
import { dig, type Fields, fieldsOf, listOf, readFields, textOf, textsOf } from './source.ts';

/** OpenClaw looks through these, at the command that they start. Knack would allow whatever that is. */
const LAUNCHERS = `
  arch ash bash busybox bwrap caffeinate catchsegv chroot chrt cmd cpulimit dash doas eatmydata env firejail fish flock
  gosu ionice ksh nice nohup npx nsenter numactl pkexec powershell proot proxychains pwsh runuser sandbox-exec script
  setarch setpriv setsid sh stdbuf su sudo systemd-run taskset time timeout torify torsocks toybox unbuffer unshare
  watch xcrun xvfb-run zsh`.split(/\s+/);

/** The JSON values in one column. */
function stored(plan: Plan, table: string, column: string): unknown[] {
  const path = join(plan.source, 'state', 'openclaw.sqlite');
  const rows = plan.attempt('other', `${path}, table ${table}`, () =>
    readDatabase(path, (database) => {
      const exists = database.prepare('SELECT 1 FROM sqlite_master WHERE name = ?').get(table);
      return exists ? database.prepare(`SELECT ${column} FROM ${table}`).pluck().all() : [];
    }),
  );
  return (rows ?? []).flatMap(
    (row, index) => plan.attempt('other', `${path}, ${table} row ${index + 1}`, () => JSON.parse(String(row))) ?? [],
  );
}

function inFile(plan: Plan, ...names: string[]): Fields {
  const path = join(plan.source, ...names);
  return plan.attempt('other', path, () => readFields(path, JSON.parse)) ?? {};
}

/** OpenClaw allows a program by its name or its path. A path stays one: its last part would allow any namesake. */
export function planApprovals(plan: Plan, config: Fields, agent: Fields, settings: SettingsImport): void {
  const [approvals = inFile(plan, 'exec-approvals.json')] = stored(plan, 'exec_approvals_config', 'raw_json');
  const id = textOf(agent.id) ?? 'main';
  const ours = [id, '*', ...(id === 'main' ? ['default'] : [])];
  const policies = [
    dig(config, 'tools', 'exec'),
    dig(agent, 'tools', 'exec'),
    dig(approvals, 'defaults'),
    ...ours.map((each) => dig(approvals, 'agents', each)),
  ].map(fieldsOf);
  const isOverruled = policies.some(
    ({ security, ask, mode, strictInlineEval }) =>
      security === 'deny' || mode === 'deny' || ask === 'always' || strictInlineEval,
  );
  const lacksExec = [config, agent].some((each) =>
    textsOf(dig(each, 'tools', 'deny')).some((tool) => /^(exec|bash|group:runtime|\*)$/i.test(tool)),
  );
  const isUnsure = plan.items.some(({ kind, status }) => kind === 'other' && status === 'failed');
  for (const [owner, rules] of Object.entries(fieldsOf(dig(approvals, 'agents')))) {
    for (const rule of listOf(dig(rules, 'allowlist'))) {
      const pattern = String(dig(rule, 'pattern') ?? rule);
      const leave = (reason: string) => plan.leave('rule', `allow ${pattern}`, reason);
      if (!ours.includes(owner)) leave(`it holds only for the agent ${owner}`);
      else if (isOverruled || lacksExec) leave("OpenClaw's own settings may refuse it, or ask first");
      else if (isUnsure) leave('a file that could not be read may limit it');
      else if (dig(rule, 'source') === 'allow-always')
        leave('OpenClaw honours it only for the command that you approved');
      else if (LAUNCHERS.includes(basename(pattern.toLowerCase(), '.exe')))
        leave('it would allow every command that this program starts');
      else if (
        dig(rule, 'argPattern') ||
        !(isAbsolute(pattern) || /^\w[\w.-]*$/.test(pattern)) ||
        /[\s*?[{]/.test(pattern)
      )
        leave("only a program's name or whole path with any arguments can be stated without allowing more");
      else settings.rule('allow', pattern, 'only when it is called exactly so');
    }
  }
}

function translate(job: Fields, agent: string, folder: string): Translation {
  const [{ kind, at, everyMs, expr, tz }, payload] = [fieldsOf(job.schedule), fieldsOf(job.payload)];
  if ((job.agentId ?? agent) !== agent) return 'only the default agent is imported';
  if (job.declarationKey) return 'OpenClaw made it for its own upkeep';
  if (!/^(agentTurn|systemEvent)$/.test(String(payload.kind)) || job.trigger)
    return 'it is more than a prompt at a time';
  const times: Record<string, object> = {
    at: { at },
    every: { every: Number(everyMs) % 60_000 ? `${Number(everyMs) / 1000}s` : `${Number(everyMs) / 60_000}m` },
    cron: { cron: expr },
  };
  if (!Object.hasOwn(times, String(kind))) return 'an event starts it, not a time';
  return {
    entry: { ...times[String(kind)], timezone: textOf(tz), folder, prompt: textOf(payload.message ?? payload.text) },
    losses: [payload.model && 'model', (dig(job, 'delivery', 'mode') ?? 'none') !== 'none' && 'delivery to a chat'],
  };
}

export function planJobs(plan: Plan, agent: string, workspace: string): void {
  const rows = stored(plan, 'cron_jobs', 'job_json');
  const jobs = rows.length > 0 ? rows : listOf(inFile(plan, 'cron', 'jobs.json').jobs);
  planSchedules(plan, jobs, (job) => translate(job, agent, workspace));
}
