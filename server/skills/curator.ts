import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, join } from 'node:path';
import { KnackError, messageOf } from '../config/errors.ts';
import type { Secrets } from '../policy/masking.ts';
import { isInside, realPath } from '../policy/paths.ts';
import { type Authorship, hashOfFiles, type SkillFiles, type Standing } from '../store/skills.ts';
import type { Caller } from '../workspace/workspace.ts';
import { filesAt, listFiles, removeFiles, writeFiles } from './folders.ts';
import { closureOf, hasChecks, type Library, UNLEARNED } from './library.ts';
import type { Prover } from './prover.ts';
import { scanFiles } from './scan.ts';
import { dependenciesOf, isShared, parseSkill, type Skill } from './skill.ts';
import type { SkillWriter } from './writer.ts';

export type Place = Pick<Skill, 'shelf' | 'folder'>;

export interface Proposal extends Place, Authorship {
  files: SkillFiles;
  /** The hash of the version that it was made from; undefined for a new folder. */
  basedOn: string | undefined;
  standing?: Standing;
  /** The shared skill that a new private copy starts from, so that a rollback can return to it. */
  original?: SkillFiles;
  /** Why it needs the user's approval, even without `write_approval`. */
  doubt?: string;
  /** The number under which it waited, once the user has approved it. */
  approvedAs?: number;
  /** The skill that it takes in, which is then archived. */
  absorbs?: string;
}

/** Where versions that no person made are put on record, or wait for one. */
export interface SkillLedger {
  /** Throws if the version has to wait. */
  holdSkill(skill: Skill, proposal: Proposal): void;
  /** The function returned tells the user, and is for when the version is safely stored. */
  admitSkill(skill: Skill, proposal: Proposal): () => void;
}

const COPIED: Authorship = { author: 'learner', reason: 'Copied from the shared skill', origin: 'disk' };

const hashIfAny = (files: SkillFiles) => (files.size > 0 ? hashOfFiles(files) : undefined);

/** A version that did not pass. */
export class Rejection extends KnackError {
  constructor(message: string) {
    super('failed', message);
  }
}

/** A write that was not made, because it waits for the user or they have turned it down. */
export class Held extends KnackError {
  constructor(message: string) {
    super('failed', message);
  }
}

/** The one way in which Knack changes a skill: scanned, proven with all that depends on it, then stored as a version. */
export class Curator {
  constructor(
    private readonly library: Library,
    private readonly prover: Prover,
    private readonly secrets: Secrets,
    private readonly ledger: SkillLedger,
    private readonly writer: SkillWriter,
  ) {}

  placeFor(name: string, shelf: Skill['shelf'] = 'project'): Place {
    return { shelf, folder: realPath(join(this.library.rootOf(shelf), name)) };
  }

  /** The skills that need this one, directly or not. */
  dependentsOf(name: string, found = new Set<Skill>()): Skill[] {
    for (const skill of this.library.catalogue.values())
      if (dependenciesOf(skill).includes(name) && !found.has(skill)) this.dependentsOf(skill.name, found.add(skill));
    return [...found].filter((skill) => skill.name !== name && !this.library.standingOf(skill).isArchived);
  }

  /** Throws a Rejection, and changes nothing, if the version does not pass. Without a caller, no command is run. */
  async propose(proposal: Proposal, caller: Caller | undefined): Promise<Skill> {
    const { library } = this;
    const { folder, files, basedOn, standing } = proposal;
    if (proposal.shelf === 'claude')
      throw new KnackError('invalid', 'Knack never changes skills in .claude/skills. Edit it by hand.');
    const skill = this.admissible(proposal);
    if (proposal.author !== 'person' && !proposal.approvedAs) this.ledger.holdSkill(skill, proposal);
    const previous = [...library.catalogue.values()].find((each) => each.folder === folder);
    // The user has just approved the agent's diff. Nobody has seen what a rollback would run.
    const isApproved = proposal.author === 'agent' && previous !== undefined && library.isTrusted(previous);
    await this.proveWithDependents(skill, proposal, caller, isApproved || library.isTrusted(skill));
    let announce = () => {};
    this.writer.write(folder, (current) => {
      if (hashIfAny(current) !== basedOn)
        throw new KnackError('failed', `${folder} has changed meanwhile, so nothing was written. Look at it again.`);
      const unversioned = [...files.keys()].find((name) => !current.has(name) && existsSync(join(folder, name)));
      if (unversioned)
        throw new KnackError(
          'failed',
          `Nothing was written: ${join(folder, unversioned)} is in no version, and would be lost. Move it away first.`,
        );
      if (proposal.original && current.size === 0)
        library.store.addVersion(folder, skill.name, proposal.original, COPIED);
      library.store.addVersion(folder, skill.name, files, proposal);
      if (standing) library.store.setStanding(folder, standing);
      if (proposal.author !== 'person') announce = this.ledger.admitSkill(skill, proposal);
      return files;
    });
    library.refresh();
    if (isApproved) this.keepTrusted(skill);
    if (proposal.absorbs) this.setArchived(library.get(proposal.absorbs), true);
    announce();
    return skill;
  }

  /** Makes an earlier version the newest, so that a rollback can itself be rolled back. */
  async rollBack(name: string, number: number | undefined, caller: Caller, origin = 'rollback'): Promise<number> {
    const place = this.locate(name);
    const versions = this.library.store.versions(place.folder);
    const current = filesAt(place.folder);
    const wanted =
      number === undefined ? versions.at(current.size > 0 ? -2 : -1) : versions.find((each) => each.number === number);
    if (!wanted) {
      const known =
        versions.length > 1 ? `Its versions are 1 to ${versions.length}.` : 'It has only one; archive it instead.';
      throw new KnackError('not_found', `${name} has no such version. ${known}`);
    }
    const authorship: Authorship = {
      author: 'person',
      reason: `Rolled back to version ${wanted.number}`,
      origin,
    };
    const basedOn = hashIfAny(current);
    await this.propose({ ...place, ...authorship, files: this.library.store.files(wanted.hash), basedOn }, caller);
    return wanted.number;
  }

  /** Takes back the latest version: a first one is archived, and a later one rolled back. */
  async unlearn(name: string, version: number, caller: Caller): Promise<void> {
    const skill = this.library.get(name);
    if (this.library.store.versions(skill.folder).length !== version)
      throw new KnackError('failed', `${name} has changed since. Roll it back or archive it instead.`);
    if (version === 1) this.setArchived(skill, true);
    else await this.rollBack(name, version - 1, caller, UNLEARNED);
  }

  /** Where a skill is, or was before it was broken or deleted. */
  locate(name: string): Place {
    const { library } = this;
    const former = library.store.foldersOf(name.toLowerCase()).flatMap((folder) => {
      const shelf = library.places.find(({ root }) => isInside(realPath(root), folder))?.shelf;
      return shelf ? { shelf, folder } : [];
    });
    const { shelf, folder } = library.catalogue.get(name.toLowerCase()) ?? former[0] ?? library.get(name);
    return { shelf, folder };
  }

  setArchived(skill: Skill, isArchived: boolean): void {
    const users = isArchived ? this.dependentsOf(skill.name).map(({ name }) => name) : [];
    if (users.length > 0)
      throw new KnackError('invalid', `${skill.name} is needed by ${users.join(', ')}. Archive those first.`);
    const { refines } = this.library.standingOf(skill);
    this.library.store.setStanding(skill.folder, { refines, isArchived: isArchived || undefined });
    this.library.refresh();
  }

  /** Counts a use, which makes a candidate stay. */
  noteUse(skill: Skill): void {
    const { expiresAt, ...standing } = this.library.standingOf(skill);
    this.library.store.count(skill.hash, 'used');
    if (expiresAt) this.library.store.setStanding(skill.folder, standing);
  }

  /** Moves a skill into the workspace, with the private ones that it needs. Those of the home are copied. */
  share(skill: Skill): Skill[] {
    const { library } = this;
    if (isShared(skill)) throw new KnackError('invalid', `${skill.name} is in the workspace already.`);
    const moving = closureOf(skill, library.catalogue).filter((each) => !isShared(each));
    const moves = moving.map((each) => ({ each, files: library.filesOf(each), to: this.sharedFolderFor(each) }));
    for (const { each, files } of moves) {
      const ownPaths = [...files].filter(([, { bytes }]) =>
        [homedir(), library.project.repository].some((path) => path.length > 5 && bytes.includes(path)),
      );
      const findings = [
        ...scanFiles(files, this.secrets),
        ...ownPaths.map(([name]) => `${name} names a path of this machine`),
        ...listFiles(each.folder).leftOut.map((name) => `${name} is secret, linked or too large`),
      ];
      if (findings.length > 0)
        throw new KnackError(
          'invalid',
          `Nothing was shared. In ${each.folder}: ${findings.join('; ')}. Take that out first.`,
        );
    }
    library.store.exclusively(() => {
      for (const { each, files, to } of moves) {
        writeFiles(to, filesAt(to), files);
        if (each.shelf === 'project') library.store.moveHistory(each.folder, to);
        library.store.addVersion(to, each.name, files, { author: 'person', reason: 'Shared', origin: 'share' });
        if (each.shelf === 'project') removeFiles(each.folder, files);
      }
    });
    library.refresh();
    const shared = moves.map(({ each, to }): Skill => ({ ...each, shelf: 'workspace', folder: to }));
    for (const each of shared) this.keepTrusted(each);
    return shared;
  }

  private sharedFolderFor(skill: Skill): string {
    const { refines } = this.library.standingOf(skill);
    const original = this.library.hiddenBy(skill).find(({ shelf, hash }) => shelf === 'workspace' && hash === refines);
    const folder = original?.folder ?? this.placeFor(skill.name, 'workspace').folder;
    if (!isInside(this.library.project.repository, folder))
      throw new KnackError('invalid', `.agents/skills leads out of the repository, to ${folder}.`);
    if (!original && existsSync(folder))
      throw new KnackError('invalid', `${folder} exists already. Remove or rename it first.`);
    return folder;
  }

  /** What the user has just approved or shared needs no further trust. */
  private keepTrusted(skill: Skill): void {
    const demand = this.library.demandOf(skill);
    if (demand) this.library.trust.grant([demand]);
    this.library.refresh();
  }

  /** Throws a Rejection if the files are no skill, or hold a secret or an injected order. */
  admissible({ files, shelf, folder, author }: Proposal): Skill {
    try {
      const findings = author === 'person' ? [] : scanFiles(files, this.secrets);
      if (findings.length > 0) throw new Error(`${findings.join('; ')}.`);
      return parseSkill(files, { shelf, folder }, basename(folder));
    } catch (error) {
      throw new Rejection(`The skill was not saved. ${messageOf(error)}`);
    }
  }

  private async proveWithDependents(
    skill: Skill,
    { files, author }: Proposal,
    caller: Caller | undefined,
    isTrusted: boolean,
  ): Promise<void> {
    const { library } = this;
    const trial = { catalogue: new Map([...library.catalogue, [skill.name, skill]]), files: new Map([[skill, files]]) };
    const { state, reason } = library.statusOf(skill, trial.catalogue);
    // A person may install a skill that is for another project or system.
    if (state === 'stale' && (author !== 'person' || reason?.includes('cycle')))
      throw new Rejection(`${skill.name} was not saved: ${reason}.`);
    if (state === 'stale' || state === 'unavailable') return;
    // What is broken already is not this change's doing.
    const dependents = this.dependentsOf(skill.name).filter(
      (each) => library.isTrusted(each) && !['failing', 'stale', 'unavailable'].includes(library.statusOf(each).state),
    );
    for (const each of [...(isTrusted ? [skill] : []), ...dependents].filter(hasChecks)) {
      const { ok, output } = await this.prover.prove(each, caller, trial);
      const breaks = each === skill ? '' : `, because it would break ${each.name}`;
      if (!ok) throw new Rejection(`This version of ${skill.name} was not activated${breaks}. ${output}`);
    }
  }
}
