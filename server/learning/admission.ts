// Proves what a review proposes, and admits it. Nothing here calls a model.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Memory } from '../memory/memory.ts';
import { Refusal } from '../policy/gate.ts';
import { doubtOf, type Evidence } from '../policy/provenance.ts';
import { type Proposal, Rejection } from '../skills/curator.ts';
import { assertValidName, editedFiles, isProseFile } from '../skills/drafts.ts';
import type { SkillKit } from '../skills/kit.ts';
import { isFindable } from '../skills/presentation.ts';
import { strongMatches } from '../skills/ranking.ts';
import type { Skill } from '../skills/skill.ts';
import type { Caller } from '../workspace/workspace.ts';
import { type Ground, pathsIn, ungroundedIn, unknownAddressIn } from './grounding.ts';
import { isNearDuplicate } from './likeness.ts';
import { commandsIn } from './named-commands.ts';
import type { Answer, Leeway } from './review-format.ts';

const MAX_OFFERS = 3;
const MAX_NEEDED_FILES = 5;

type AnswerTo<Action> = Extract<Answer, { action: Action }>;

export interface Case {
  session: string;
  /** The requests that a new guide must be found by, any one of them. */
  requests: string[];
  reason: string;
  leeway: Leeway;
  ground: Omit<Ground, 'ownFiles'>;
  evidence: Evidence;
  /** Whether the user has undone or rejected a memory of this text. */
  wasTurnedDown(text: string): boolean;
}

function refuse(why: string | false | undefined): void {
  if (why) throw new Rejection(`It was refused: ${why}.`);
}

export class Admission {
  constructor(
    private readonly kit: SkillKit,
    private readonly memory: Memory,
    private readonly caller: Caller,
    private readonly facts: Case,
  ) {}

  /** Returns the skill, if one was saved. Throws if the proposal is refused, or has to wait. */
  async admit(answer: Exclude<Answer, { action: 'none' }>): Promise<Skill | undefined> {
    if (answer.action === 'memory') {
      await this.remember(answer);
      return undefined;
    }
    refuse(!this.facts.leeway.guides && 'guides are turned off');
    const proposal = answer.action === 'guide' ? this.newGuide(answer) : this.patch(answer);
    return this.kit.curator.propose(proposal, this.caller).catch((error: unknown) => {
      if (!(error instanceof Refusal)) throw error;
      return this.kit.curator.propose({ ...proposal, doubt: 'its checks cannot run unasked here' }, this.caller);
    });
  }

  private async remember({ target, content }: AnswerTo<'memory'>): Promise<void> {
    const { leeway, ground, evidence, reason, session } = this.facts;
    refuse(target === 'user' && !leeway.preferences && 'the user stated no preference');
    refuse(this.facts.wasTurnedDown(content) && 'the user has turned this down before');
    refuse(ungroundedIn(content, { ...ground, ownFiles: [] }));
    const { status, message } = await this.memory.offer(
      { action: 'add', target, content, author: 'review', reason, session },
      evidence,
    );
    if (status === 'refused' || status === 'known') throw new Rejection(message);
  }

  private newGuide({ name, description, body, files, run, checks }: AnswerTo<'guide'>): Proposal {
    const { library, curator, reservedNames } = this.kit;
    const { ground, evidence } = this.facts;
    assertValidName(name);
    const place = curator.placeFor(name);
    refuse(
      (library.catalogue.has(name) || reservedNames.has(name) || existsSync(place.folder)) &&
        `there is a ${name} already`,
    );
    const ownFiles = Object.keys(files ?? {});
    refuse(
      ownFiles.some((file) => /^(skill\.md|knack\.yaml|recipe\/)/i.test(file)) &&
        "it brings files that are Knack's to write",
    );
    const texts = Object.entries(files ?? {});
    const ownScripts = texts.filter(([file]) => !isProseFile(file));
    const isChecked = checks?.some(
      (check) => ownScripts.length === 0 || ownScripts.some(([file]) => check.includes(file)),
    );
    refuse((ownScripts.length > 0 || Boolean(run)) && !isChecked && 'it has a script and no check of it');
    const prose = [description, body, ...texts.flatMap(([file, text]) => (isProseFile(file) ? text : []))].join('\n');
    const scripts = [...ownScripts.map(([, text]) => text), run ?? '', ...(checks ?? [])].join('\n');
    refuse(ungroundedIn(run ? `${prose}\nRun \`${run}\`` : prose, { ...ground, ownFiles }));
    refuse(unknownAddressIn(scripts, [ground.words, ...ground.commands]));
    const commands = commandsIn(body, ground.commands);
    refuse(
      commands.length === 0 && pathsIn(body).length === 0 && !run && 'it names no command or path of this project',
    );

    // A guide that runs a script of the project goes stale with it.
    const scriptsRun = commands.flatMap((words) => pathsIn(words.slice(0, 2).join(' ')));
    const needed = [...new Set(scriptsRun)].filter(
      (path) => !ownFiles.includes(path) && existsSync(join(library.project.workspace, path)),
    );
    const requires = needed.length > 0 ? { files: needed.slice(0, MAX_NEEDED_FILES) } : undefined;
    const edit = {
      description,
      body,
      files: files ?? undefined,
      run: run || undefined,
      checks: checks?.length ? checks : undefined,
      requires,
    };
    const proposal = {
      ...place,
      ...this.authorship,
      basedOn: undefined,
      files: editedFiles(name, new Map(), {}, edit, true),
    };
    this.assertNewAndFindable(curator.admissible(proposal));
    const doubts = ownScripts.map(([file, text]) => this.doubtAboutScript(file, text, ownFiles));
    return { ...proposal, doubt: doubtOf(prose, evidence, 'project') ?? doubts.find(Boolean) };
  }

  /** Only a shell script can be compared with the commands that ran, and nobody has watched this one being written. */
  private doubtAboutScript(file: string, text: string, ownFiles: string[]): string | undefined {
    if (!file.endsWith('.sh')) return `nobody has read its script ${file}`;
    const untried = ungroundedIn(`\`\`\`sh\n${text}\n\`\`\``, { ...this.facts.ground, ownFiles });
    return untried && `in ${file}, ${untried}`;
  }

  private assertNewAndFindable(guide: Skill): void {
    const { library } = this.kit;
    const others = [...library.catalogue.values()];
    // An archived one counts too: the user, or its record, has spoken against it.
    const twin = others.find((other) => isNearDuplicate(guide, other));
    refuse(twin && `${twin.name} says the same`);
    const rivals = [...others.filter((other) => isFindable(library, other)), guide];
    const isFoundBy = (request: string) => strongMatches(rivals, request).slice(0, MAX_OFFERS).includes(guide);
    refuse(!this.facts.requests.some(isFoundBy) && 'the request that it came from would not find it');
  }

  private patch({ name, old_string, new_string }: AnswerTo<'patch'>): Proposal {
    const { library } = this.kit;
    const { leeway, ground, evidence } = this.facts;
    refuse(!leeway.patchable.includes(name) && `this work did not use a guide called ${name}`);
    const skill = library.get(name);
    const current = library.filesOf(skill);
    const isPersons = library.isPersons(skill);
    const files = editedFiles(name, current, skill.manifest, { old_string, new_string }, !isPersons);
    const proposal = { shelf: skill.shelf, folder: skill.folder, ...this.authorship, basedOn: skill.hash, files };
    const patched = this.kit.curator.admissible(proposal);
    refuse(patched.hash === skill.hash && 'it changes nothing');
    // Whole lines are judged, since a patch may change one word of a command. What the skill said before is not on trial.
    const old = `${skill.description}\n${skill.body}`;
    const isCode = (line: string) => /^\s*```/.test(line);
    const lines = `${patched.description}\n${patched.body}`
      .split('\n')
      .filter((line) => isCode(line) || !old.split('\n').includes(line));
    const commands = [...ground.commands, ...commandsIn(old).map((words) => words.join(' '))];
    refuse(
      ungroundedIn(lines.join('\n'), {
        ...ground,
        commands,
        record: `${ground.record}\n${old}`,
        ownFiles: [...current.keys()],
      }),
    );
    return { ...proposal, doubt: isPersons ? 'a person wrote or edited it' : doubtOf(new_string, evidence, 'project') };
  }

  private get authorship() {
    return {
      author: 'learner' as const,
      reason: this.facts.reason,
      origin: `the review of session ${this.facts.session}`,
    };
  }
}
