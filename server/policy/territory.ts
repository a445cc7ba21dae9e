import { relative } from 'node:path';
import { isInside, segmentsOf } from './paths.ts';
import { isSecretPath } from './secret-files.ts';

/** A path as it was asked for, and where it really leads. */
export interface Target {
  path: string;
  real: string;
}

const PROTECTED_NAMES = new Set(['.git', '.knack', '.mcp.json']);

/** The places that a session may use without asking. All paths are real ones. */
export class Territory {
  constructor(
    readonly workspace: string,
    readonly repository: string,
    readonly home: string,
    /** This session's long command output, inside the home. */
    readonly output: string,
    /** The folders in the home that hold this project's skills. */
    readonly shelves: string[] = [],
    /** The checkout that this worktree was made from, where its dependencies really are. */
    private readonly origin = repository,
  ) {}

  isSecret(path: string): boolean {
    if (isSecretPath(path)) return true;
    if (!isInside(this.home, path)) return false;
    const isOwn = this.isLent(path) || (isInside(this.home, this.repository) && isInside(this.repository, path));
    return !isOwn || this.home === this.repository;
  }

  /** Why reading needs approval in every mode, if it does. */
  readConcern({ path, real }: Target): string | undefined {
    if (this.isSecret(real) || isSecretPath(path)) return `${real} may hold secrets`;
    const isNear = isInside(this.repository, real) || isInside(this.origin, real) || this.isLent(real);
    return isNear ? undefined : `${real} is outside the project`;
  }

  /** Why writing needs approval in every mode, if it does. */
  writeConcern(target: Target): string | undefined {
    const { path, real } = target;
    if (!isInside(this.workspace, real)) return `${real} is outside the workspace`;
    const names = [path, real].flatMap((each) => segmentsOf(relative(this.workspace, each)));
    if (names.some((name) => PROTECTED_NAMES.has(name))) {
      return `${real} can make other programs run`;
    }
    if (/(^|\/)\.(agents|claude)\/skills(\/|$)/.test(names.join('/'))) return `${real} belongs to a skill`;
    return this.readConcern(target);
  }

  private isLent(path: string): boolean {
    return [this.output, ...this.shelves].some((folder) => isInside(folder, path));
  }
}
