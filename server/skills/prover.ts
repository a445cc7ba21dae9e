import { existsSync, renameSync, rmSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { KnackError, messageOf } from '../config/errors.ts';
import type { Environment } from '../config/home.ts';
import { namesIn } from '../config/listing.ts';
import { quoteWord } from '../shell/system-shell.ts';
import type { Proof, SkillFiles } from '../store/skills.ts';
import { hashOf } from '../workspace/text.ts';
import type { Caller } from '../workspace/workspace.ts';
import { writeFiles } from './folders.ts';
import { type Catalogue, closureOf, hasChecks, type Library, type Status } from './library.ts';
import { loadEngine, readRecipe } from './recipe-files.ts';
import type { Skill } from './skill.ts';

const STAGED_FOR_MS = 7 * 86_400_000;
const OUTPUT_CHARS = 3000;

export interface CheckHost {
  /** Runs a command in the sandbox, with the workspace read-only, or with approval where there is none. */
  check(command: string, env: Environment, caller: Caller): Promise<Proof>;
  canConfine(): Promise<boolean>;
}

/** The library as it would be with one skill's new version, whose files are not stored yet. */
export interface Trial {
  catalogue: Catalogue;
  files: ReadonlyMap<Skill, SkillFiles>;
}

/** Runs skills' checks, and remembers the outcome for as long as nothing that they rest on changes. */
export class Prover {
  constructor(
    private readonly library: Library,
    private readonly host: CheckHost,
    private readonly stageRoot: string,
  ) {}

  /**
   * One of the skill's commands, made to run from a copy of exactly this version, with the skills that it needs
   * beside it. A word that names one of its files becomes that file's path.
   */
  prepare(skill: Skill, command: string, trial = this.asItIs()): { command: string; env: Environment } {
    const closure = closureOf(skill, trial.catalogue);
    const untrusted = closure.find((each) => !trial.files.has(each) && !this.library.isTrusted(each));
    if (untrusted)
      throw new KnackError('failed', `The skill ${untrusted.name} runs nothing until the user trusts it; see /trust.`);
    const folder = join(this.stage(closure, trial), skill.name);
    const files = this.filesOf(skill, trial);
    const located = command
      .replace(/(?<=^|\s)(?:\.\/)?([^\s;&|<>]+)/g, (word, name: string) =>
        files.has(name) ? quoteWord(join(folder, name)) : word,
      )
      .replaceAll('{baseDir}', () => quoteWord(folder));
    return { command: located, env: { SKILL_DIR: folder } };
  }

  /** Runs the skill's own checks now. Throws if a command is refused. */
  async prove(skill: Skill, caller: Caller | undefined, trial = this.asItIs()): Promise<Proof> {
    const key = this.library.proofKey(closureOf(skill, trial.catalogue));
    const proof = (await this.recipeFailure(skill, trial)) ??
      (await this.commandFailure(skill, caller, trial)) ?? { ok: true, output: '' };
    this.library.store.setProof(key, proof);
    return proof;
  }

  /** The skill's status once the checks that are due have run. `mayAsk` is false where no approval can be shown. */
  async settle(skill: Skill, caller: Caller, mayAsk: boolean): Promise<Status> {
    const { library } = this;
    if (library.statusOf(skill).state === 'unchecked') {
      for (const each of closureOf(skill, library.catalogue).filter(hasChecks)) {
        if (library.store.proof(library.proofKey(closureOf(each, library.catalogue)))) continue;
        const runsCommands = Boolean(each.manifest.checks?.length);
        if (!runsCommands || (library.isTrusted(each) && (mayAsk || (await this.host.canConfine()))))
          await this.prove(each, caller);
      }
    }
    return library.statusOf(skill);
  }

  private async recipeFailure(skill: Skill, trial: Trial): Promise<Proof | undefined> {
    if (skill.kind !== 'recipe') return undefined;
    const { checkRecipe } = await loadEngine();
    const problems = await readRecipe(this.filesOf(skill, trial))
      .then(checkRecipe)
      .catch((error) => [messageOf(error)]);
    return problems.length > 0
      ? { ok: false, output: `${skill.name}: ${problems.join('\n')}`.slice(0, OUTPUT_CHARS) }
      : undefined;
  }

  private async commandFailure(skill: Skill, caller: Caller | undefined, trial: Trial): Promise<Proof | undefined> {
    for (const check of skill.manifest.checks ?? []) {
      if (!caller)
        throw new KnackError('failed', `The checks of ${skill.name} run commands, which background work does not.`);
      const { command, env } = this.prepare(skill, check, trial);
      const { ok, output } = await this.host.check(command, env, caller);
      if (!ok) return { ok, output: `The check "${check}" of ${skill.name} failed:\n${output.slice(-OUTPUT_CHARS)}` };
    }
    return undefined;
  }

  private stage(closure: Skill[], trial: Trial): string {
    const folder = join(this.stageRoot, hashOf(closure.map(({ name, hash }) => name + hash).join()).slice(0, 16));
    if (!existsSync(folder)) {
      for (const name of namesIn(this.stageRoot)) {
        const old = join(this.stageRoot, name);
        if (Date.now() - statSync(old).mtimeMs > STAGED_FOR_MS) rmSync(old, { recursive: true, force: true });
      }
      const draft = `${folder}.${process.pid}`;
      for (const skill of closure) writeFiles(join(draft, skill.name), new Map(), this.filesOf(skill, trial));
      this.library.store.exclusively(() =>
        existsSync(folder) ? rmSync(draft, { recursive: true }) : renameSync(draft, folder),
      );
    }
    utimesSync(folder, new Date(), new Date());
    return folder;
  }

  private filesOf(skill: Skill, trial: Trial): SkillFiles {
    return trial.files.get(skill) ?? this.library.filesOf(skill);
  }

  private asItIs(): Trial {
    return { catalogue: this.library.catalogue, files: new Map() };
  }
}
