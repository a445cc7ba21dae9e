import { existsSync } from 'node:fs';
import { ReplyText } from '../agent/reply-text.ts';
import { KnackError, messageOf } from '../config/errors.ts';
import type { Config } from '../config/schema.ts';
import type { Memory } from '../memory/memory.ts';
import type { Model } from '../models/model.ts';
import { estimateTokens } from '../models/tokens.ts';
import type { Secrets } from '../policy/masking.ts';
import { evidenceIn } from '../policy/provenance.ts';
import { Held } from '../skills/curator.ts';
import type { SkillKit } from '../skills/kit.ts';
import { rank } from '../skills/ranking.ts';
import type { EpisodeRow } from '../store/episodes.ts';
import type { Lesson } from '../store/lessons.ts';
import type { Store } from '../store/store.ts';
import type { Caller, Workspace } from '../workspace/workspace.ts';
import { Admission, type Case } from './admission.ts';
import { type DigestSource, digestOf } from './digest.ts';
import { type Episode, skillsUsedIn, wordsIn } from './episode.ts';
import type { Ledger } from './ledger.ts';
import { readEpisode } from './observer.ts';
import { type Leeway, readAnswer, reviewPrompt } from './review-format.ts';

export const REVIEW_PURPOSE = 'review';
const MAX_REQUEST_TOKENS = 8000;
/** For the provider's own framing, and for an estimate that falls short. */
const MARGIN = 0.85;
const IDLE_SECONDS = 300;
const NEIGHBOURS = 5;

export interface ReviewerParts {
  store: Store;
  workspace: Workspace;
  kit: SkillKit;
  memory: Memory;
  ledger: Ledger;
  secrets: Secrets;
  settings(): Config['learning'];
}

/** Reviews one episode in one model call, and puts what came of it on record with its cost. */
export class Reviewer {
  private tokens = 0;
  private cost: number | null = null;

  constructor(
    private readonly parts: ReviewerParts,
    private readonly row: EpisodeRow,
    private readonly caller: Caller,
  ) {}

  /** The review stays due if the call fails, and also if the caller's signal fires, in which case this throws. */
  async review(model: Model, window: number): Promise<Lesson | undefined> {
    const { store, workspace, ledger, kit, memory } = this.parts;
    const { row, caller } = this;
    const source = this.source();
    const facts = this.caseOf(source);
    const noted = (state: Lesson['state'], subject: string, remark = '') =>
      ledger.add({ kind: 'review', state, subject, why: facts.reason, remark });
    store.episodes.chargeAttempt(row);
    ledger.latest = undefined;
    let reply: string | undefined;
    let subject: string | undefined;
    try {
      reply = await this.ask(model, reviewPrompt(facts.leeway), source, Math.min(MAX_REQUEST_TOKENS, window / 2));
      const answer = readAnswer(reply);
      if (answer.action !== 'none') subject = answer.action === 'memory' ? 'a memory' : answer.name;
      const skill =
        answer.action === 'none' ? undefined : await new Admission(kit, memory, caller, facts).admit(answer);
      if (skill) store.episodes.link(row, skill.hash, 'source');
    } catch (error) {
      if (caller.signal.aborted || !(error instanceof KnackError || reply === undefined)) throw error;
      if (!(error instanceof Held))
        noted(
          reply === undefined ? 'failed' : 'refused',
          subject?.slice(0, 64) ?? '',
          this.parts.secrets.mask(messageOf(error)),
        );
    }
    if (reply !== undefined) store.episodes.markReviewed(row);
    const id = ledger.latest ?? noted('nothing', '');
    store.lessons.charge(id, row.session, this.tokens, this.cost);
    return store.lessons.get(workspace.project.key, id);
  }

  private source(): DigestSource {
    const { store, kit, memory, workspace } = this.parts;
    const { episode, previous } = readEpisode(store, this.row);
    const skills = [...kit.library.refresh().catalogue.values()];
    const names = skillsUsedIn(episode);
    const used = skills.filter(
      ({ name, hash, kind }) => kind === 'guide' && (names.includes(name) || episode.called.includes(hash)),
    );
    const neighbours = rank(skills, episode.request)
      .slice(0, NEIGHBOURS)
      .map(({ skill }) => skill);
    return {
      signals: this.row.signals,
      episode,
      previous,
      used,
      neighbours,
      memories: memory.entries(),
      nameOf: (path) => workspace.display(path),
    };
  }

  private caseOf({ episode, previous, used, signals, nameOf }: DigestSource): Case {
    const { store, settings, ledger, workspace } = this.parts;
    const { session } = this.row;
    const turns = [episode, previous ?? []].flat();
    const steps = turns.flatMap((turn) => turn.steps);
    const leeway: Leeway = {
      ...settings(),
      preferences: signals.some(({ kind }) => kind === 'rule' || kind === 'refusal'),
      patchable: used.filter(({ shelf }) => shelf !== 'claude').map(({ name }) => name),
    };
    const details = signals.flatMap(({ detail }) => detail ?? []);
    const evidence = evidenceIn(store.sessions.events(session).map(({ event }) => event));
    return {
      session,
      leeway,
      wasTurnedDown: (text) => ledger.about(text).some(({ state }) => state === 'undone' || state === 'rejected'),
      requests: turns.map(({ request, attached }) => [request, ...attached].join(' ')),
      reason: signals.map(({ fact }) => fact).join(' '),
      evidence: { ...evidence, own: [...evidence.own, ...details.map((detail) => detail.replace(/^[^+].*$/gm, ''))] },
      ground: {
        exists: (path) => !/^[/~]|\.\./.test(path) && existsSync(workspace.target(path).path),
        commands: steps.flatMap((step) => (step.kind === 'command' ? step.command : [])),
        words: turns.flatMap(wordsIn).join('\n'),
        record: [...turns.flatMap((turn) => recordOf(turn, nameOf)), ...details].join('\n'),
      },
    };
  }

  private async ask(model: Model, system: string, source: DigestSource, maxTokens: number): Promise<string> {
    const { workspace, secrets } = this.parts;
    const digest = secrets.mask(digestOf(source, maxTokens * MARGIN - estimateTokens(system)));
    const listener = new ReplyText();
    await model.call(
      { system, tools: [], messages: [{ role: 'user', parts: [{ type: 'text', text: digest }] }] },
      {
        label: { project: workspace.project.key, session: this.row.session, purpose: REVIEW_PURPOSE },
        listener,
        signal: this.caller.signal,
        idleSeconds: IDLE_SECONDS,
        onSpent: ({ input, output, cost }) => {
          this.tokens += input + output;
          if (cost !== null) this.cost = (this.cost ?? 0) + cost;
        },
      },
    );
    return listener.whole;
  }
}

function recordOf({ attached, steps }: Episode, nameOf: DigestSource['nameOf']): string[] {
  const texts = steps.flatMap((step) => {
    if (step.kind === 'command') return [step.output, step.cwd ?? ''];
    if (step.kind === 'edit') return step.diffs.flatMap(({ path, after }) => [nameOf(path), after]);
    return 'title' in step ? step.title : [];
  });
  return [...attached, ...texts];
}
