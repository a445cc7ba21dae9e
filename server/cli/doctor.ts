import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { KnackError, messageOf } from '../config/errors.ts';
import type { Settings } from '../config/settings.ts';
import { VERSION } from '../config/version.ts';
import { openTasks } from '../jobs/board/board.ts';
import { assertInstalled } from '../models/builtin/folder.ts';
import { loadedContextSize } from '../models/discover.ts';
import { problemsOfOtherModels } from '../models/model-names.ts';
import { priceAdvice } from '../models/prices.ts';
import { addressOf, type Route, resolveRoute } from '../models/providers.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { NO_TOOLS_ADVICE, tryModel } from '../runtime/setup/trial.ts';
import { isCapped, unknownPriceWarning } from '../runtime/spending.ts';
import { capture } from '../shell/child.ts';
import { Container } from '../shell/container.ts';
import { childEnvironment, withoutPathsIn } from '../shell/environment.ts';
import { findSandbox } from '../shell/sandbox.ts';
import { SshHost } from '../shell/ssh.ts';
import { findShell } from '../shell/system-shell.ts';
import { damageNotices } from '../store/set-aside.ts';
import { findProject } from '../workspace/project.ts';
import { stdout } from './terminal.ts';

type Status = 'ok' | 'warning' | 'failed' | 'skipped';
type Finding = string | { status: Status; detail: string };

const SMALL_WINDOW = 16_000;
const STYLES = { ok: undefined, warning: 'yellow', failed: 'red', skipped: 'dim' } as const;

async function firstLine(runtime: Runtime, file: string, args: string[]): Promise<string> {
  const env = childEnvironment(runtime.env, { pass: [], withhold: [] });
  const {
    code,
    stdout: output,
    stderr,
  } = await capture({ file, args, cwd: process.cwd(), env }, { ms: 10_000, bytes: 10_000 });
  if (code !== 0) throw new KnackError('failed', `${file} failed: ${stderr.trim()}`);
  return output.toString().split(/\r?\n/)[0] ?? '';
}

function checkSandbox({ env }: Runtime): Promise<Finding> {
  return findSandbox(childEnvironment(env, { pass: [], withhold: [] }), findProject(process.cwd()).repository).catch(
    (error) => ({
      status: 'warning',
      detail: `none, so auto mode asks before commands: ${messageOf(error)}.`,
    }),
  );
}

async function checkPlace(runtime: Runtime): Promise<Finding> {
  const project = findProject(process.cwd());
  const { config } = await runtime.settingsFor(project);
  const variables = childEnvironment(runtime.env, { pass: config.shell.pass_env, withhold: [] });
  const env = withoutPathsIn(variables, project.repository);
  if (config.place === 'container') {
    const { engine, image, hasBash } = await Container.open(config.container, env);
    const detail = `commands run in a container of ${image}, through ${engine}`;
    return hasBash
      ? detail
      : { status: 'warning', detail: `${detail}. It has no bash, so only auto mode runs any unasked.` };
  }
  if (config.place === 'ssh') {
    const host = new SshHost(config.ssh, env);
    const asking = config.ssh.unattended ? 'does not ask' : 'asks first';
    return `commands run on ${host.name}, below ${await host.home()}; auto mode ${asking}`;
  }
  if (config.place === 'sandbox')
    return `commands run in the sandbox, through ${await findSandbox(env, project.repository)}`;
  return `commands run on this machine${config.place ? '' : ', and in auto mode in the sandbox'}`;
}

async function checkModel(runtime: Runtime, route: Route, { config }: Settings): Promise<Finding> {
  const { callsTools, isPriced } = await tryModel(runtime, route, config.limits, 'doctor', () => {});
  if (!callsTools) return { status: 'warning', detail: `${route.model}: ${NO_TOOLS_ADVICE}` };
  const window = route.local ? await loadedContextSize(route) : undefined;
  if (window && window < SMALL_WINDOW) {
    return {
      status: 'warning',
      detail: `${route.model} runs with a window of only ${window} tokens. Restart the server with 32768 or more.`,
    };
  }
  const works = `${route.model} answers and calls tools`;
  if (isPriced) return works;
  if (isCapped(config.limits)) return { status: 'warning', detail: `${works}. ${unknownPriceWarning(route.model)}` };
  return `${works}, but its price is unknown. ${priceAdvice(route.model)}`;
}

/** Checks each layer from the bottom up, and skips those that rest on a broken one. */
export async function doctor(runtime: Runtime, flags: { json?: boolean }): Promise<void> {
  const { home } = runtime;
  const checks: { layer: string; status: Status; detail: string }[] = [];
  async function check(layer: string, run: (() => Finding | Promise<Finding>) | undefined): Promise<void> {
    const attempt = async (): Promise<Finding> =>
      run?.() ?? { status: 'skipped', detail: 'mend the failure above first' };
    const finding = await attempt().catch((error): Finding => ({ status: 'failed', detail: messageOf(error) }));
    const { status, detail } = typeof finding === 'string' ? { status: 'ok' as const, detail: finding } : finding;
    checks.push({ layer, status, detail });
    if (!flags.json) stdout.line(`${status.padEnd(8)} ${layer.padEnd(9)} ${detail}`, STYLES[status]);
  }

  const found: { settings?: Settings; route?: Route } = {};
  await check(
    'runtime',
    () => `Knack ${VERSION} on Node ${process.versions.node}, ${process.platform} ${process.arch}`,
  );
  await check('storage', () => {
    runtime.store.database.check();
    if (existsSync(join(home.base, 'board.db'))) openTasks(runtime).check();
    const notices = damageNotices(home);
    if (notices.length > 0) return { status: 'warning', detail: notices.join(' ').replaceAll('\n', ' ') };
    return home.database;
  });
  await check('search', async () => firstLine(runtime, (await import('@vscode/ripgrep')).rgPath, ['--version']));
  await check('shell', async () => {
    const shell = findShell(runtime.env);
    const { file, args } = shell.launch('echo ok');
    await firstLine(runtime, file, args);
    return shell.name === 'bash'
      ? shell.file
      : { status: 'warning', detail: `${shell.name}: every command needs approval. Install bash.` };
  });
  await check('sandbox', () => checkSandbox(runtime));
  await check('config', async () => {
    found.settings = await runtime.settings();
    return existsSync(home.config) ? home.config : `no ${home.config}; the defaults apply`;
  });
  const { settings } = found;
  await check(
    'provider',
    settings &&
      (() => {
        found.route = resolveRoute(settings);
        const { provider, apiKey, keyEnv } = found.route;
        const usual = `${provider} at ${addressOf(found.route)}, ${apiKey ? `key from ${keyEnv}` : 'no key'}`;
        const problems = problemsOfOtherModels(settings, (other) => assertInstalled(home, other));
        return problems.length > 0 ? { status: 'warning', detail: `${usual}. ${problems.join(' ')}` } : usual;
      }),
  );
  const { route } = found;
  // The call is booked in the database.
  const isSound = checks.every(({ layer, status }) => layer !== 'storage' || status !== 'failed');
  await check('model', !isSound ? undefined : settings && route && (() => checkModel(runtime, route, settings)));
  await check('place', isSound && settings ? () => checkPlace(runtime) : undefined);
  const servers = isSound && settings ? await (await import('./mcp.ts')).checkServers(runtime) : [];
  for (const finding of servers) await check('mcp', () => finding);

  const failed = checks.filter(({ status }) => status === 'failed');
  if (flags.json) stdout.json({ ok: failed.length === 0, checks });
  if (failed[0]) throw new KnackError('failed', `Mend this first (${failed[0].layer}): ${failed[0].detail}`);
}
