// What a skill needs of the machine (Hermes's and OpenClaw's gating) and of the project (Knack's `requires`).
import { existsSync, statSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import type { Environment } from '../config/home.ts';
import { parseJson, valueAt } from '../config/validate.ts';
import { readSource } from '../workspace/sources.ts';
import { listFiles } from './folders.ts';
import type { Skill } from './skill.ts';

const SYSTEMS: Record<string, string> = { macos: 'darwin', windows: 'win32' };
/** Hermes's names for the tools and tool sets that Knack has in some form. */
const HERMES_TOOLS = new Set(
  'terminal process file files read_file write_file patch search_files skills skill_view skills_list skill_manage todo'.split(
    ' ',
  ),
);

const wordOf = (value: unknown) => (typeof value === 'object' ? '' : String(value).trim());
const listOf = (value: unknown) =>
  (typeof value === 'string' ? value.split(',') : [value ?? []].flat())
    .map((item) => wordOf(valueAt(item, 'name') ?? item))
    .filter(Boolean);

/** Hermes reads YAML 1.1, in which `no` and `off` are false too. */
export const flagOf = ({ fields }: Skill, key: string, usual: boolean) =>
  fields[key] === undefined ? usual : /^(true|yes|on)$/i.test(wordOf(fields[key]));
export const tagsOf = ({ fields }: Skill) => listOf(valueAt(fields, 'metadata', 'hermes', 'tags') ?? fields.tags);

function hasProgram(name: string, env: Environment, more: string[] = []): boolean {
  const folders = [...(env.PATH ?? env.Path ?? '').split(delimiter).filter(Boolean), ...more];
  const endings = process.platform === 'win32' ? ['', '.exe', '.cmd', '.bat'] : [''];
  return folders.some((folder) => endings.some((ending) => existsSync(join(folder, name + ending))));
}

/** Why the skill is not for this machine, if it is not. */
export function gateOf({ fields }: Skill, env: Environment): string | undefined {
  const claw = valueAt(fields, 'metadata', 'openclaw') ?? valueAt(fields, 'metadata', 'clawdbot');
  const hermes = (prefix: string) =>
    ['toolsets', 'tools'].flatMap((kind) => listOf(valueAt(fields, 'metadata', 'hermes', `${prefix}_${kind}`)));
  const needs = (key: string) => (valueAt(claw, 'always') === true ? [] : listOf(valueAt(claw, 'requires', key)));
  const systems = [...listOf(fields.platforms), ...listOf(valueAt(claw, 'os'))].map((name) => name.toLowerCase());
  const isHere = systems.length === 0 || systems.some((name) => (SYSTEMS[name] ?? name) === process.platform);
  const anyBins = needs('anyBins');
  const unmet: [string, string[]][] = [
    ['it is for', isHere ? [] : systems],
    ['it needs the program', needs('bins').filter((name) => !hasProgram(name, env))],
    ['it needs one of the programs', anyBins.some((name) => hasProgram(name, env)) ? [] : anyBins],
    ['it needs the variable', needs('env').filter((name) => !env[name])],
    ["it needs OpenClaw's setting", needs('config')],
    ['it needs the tool', hermes('requires').filter((name) => !HERMES_TOOLS.has(name))],
    ['it is only for agents without the tool', hermes('fallback_for').filter((name) => HERMES_TOOLS.has(name))],
  ];
  const [words, names] = unmet.find(([, each]) => each.length > 0) ?? [];
  return words && `${words} ${names?.join(', ')}`;
}

/** Hermes loads such a skill and asks for the values. */
export const missingVariables = ({ fields }: Skill, env: Environment) =>
  listOf(fields.required_environment_variables).filter((name) => !env[name]);

/** The script that a command such as `npm run build` runs: null if it is gone, undefined for other commands. */
function packageScript(command: string, workspace: string): unknown {
  const [program = '', verb, script = ''] = command.split(/\s+/);
  if (!/^(npm|pnpm|yarn|bun)$/.test(program) || (verb !== 'run' && verb !== 'test')) return undefined;
  const manifest = parseJson(readSource(join(workspace, 'package.json')) ?? '');
  return valueAt(manifest, 'scripts', verb === 'run' ? script : verb) ?? null;
}

/** Changes when a file, a file in a folder, or a script that the skill needs does. */
export function stampOfNeeds({ manifest }: Skill, workspace: string): unknown[] {
  const { files = [], commands = [] } = manifest.requires ?? {};
  const programs = commands.map((command) => command.split(/\s+/)[0] ?? '').filter((program) => program.includes('/'));
  const stamps = [...files, ...programs]
    .map((path) => resolve(workspace, path))
    .map((path) => {
      const stats = existsSync(path) ? statSync(path) : undefined;
      return stats?.isDirectory() ? listFiles(path).stamp : [stats?.size, stats?.mtimeMs];
    });
  return [...stamps, ...commands.map((command) => packageScript(command, workspace))];
}

function hasCommand(command: string, workspace: string, env: Environment): boolean {
  const [program = ''] = command.split(/\s+/);
  const script = packageScript(command, workspace);
  if (script !== undefined) return script !== null;
  if (program.includes('/')) return existsSync(resolve(workspace, program));
  return hasProgram(program, env, [join(workspace, 'node_modules', '.bin')]);
}

/** What the skill needs of the project and no longer finds there, if anything. */
export function lackOf({ manifest }: Skill, workspace: string, env: Environment): string | undefined {
  const { files = [], commands = [] } = manifest.requires ?? {};
  const file = files.find((path) => !existsSync(resolve(workspace, path)));
  const command = commands.find((each) => !hasCommand(each, workspace, env));
  return file ? `the file ${file} is missing` : command && `the command "${command}" is missing`;
}
