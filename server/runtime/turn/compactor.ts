import { sum } from '../../agent/clip.ts';
import { allowancesFor, keptBySummary, needsSummary, planCuts } from '../../agent/compaction-plan.ts';
import { stateOfWork } from '../../agent/digest.ts';
import { type Entry, isRequest, ruleSizes, sizeOf, withCuts } from '../../agent/entries.ts';
import type { Fact } from '../../agent/summary-call.ts';
import { withSummary } from '../../agent/summary-entries.ts';
import { evidenceIn } from '../../policy/provenance.ts';
import type { CompactionEvent, Cut, Summary } from '../../store/events.ts';
import { isUnattended, type OpenSession } from '../open-session.ts';
import type { Workbench } from '../workbench.ts';
import type { ModelConnection } from './model-connection.ts';
import { type Occasion, Summariser, type Written } from './summariser.ts';

export interface Compacted {
  /** For the user: one line, and more where there is something to act on. */
  report: string;
  /** Something was lost that the user would not expect. */
  isWarning: boolean;
  summary?: string;
}

const count = (tokens: number) => tokens.toLocaleString('en-US');

function whatIsCut(entries: Entry[], cuts: Cut[]): string {
  const ofOutput = cuts.filter(({ outputTokens, images }) => (outputTokens ?? images) !== undefined);
  return sizeOf(withCuts(entries, ofOutput)) < sizeOf(entries) ? 'tool output and attachments' : 'the longest messages';
}

function lossesOfRules(before: Entry[], after: Entry[]): string[] {
  if (sum(after.flatMap(ruleSizes)) >= sum(before.flatMap(ruleSizes))) return [];
  const remedy = 'Shorten the instruction files (see /context), or use a model with a larger window.';
  return [`The instructions do not fit, so the model reads only part of them. ${remedy}`];
}

/** Carries out one compaction, and stores it as one event, so that a crash leaves all of it or none. */
export class Compactor {
  constructor(
    private readonly parts: { session: OpenSession; bench: Workbench; connection: ModelConnection },
    private readonly occasion: Occasion,
  ) {}

  /** Undefined if there is nothing to take away. */
  async run(cause: CompactionEvent['cause'], focus = ''): Promise<Compacted | undefined> {
    const { log } = this.parts.session;
    const { gauge } = this.occasion;
    const { entries } = log.state.transcript;
    const { room, used: before } = gauge;
    const cutsHelp = () => sizeOf(withCuts(entries, planCuts(entries, room))) < sizeOf(entries);
    const isForced = cause === 'asked' || (cause === 'overflow' && !cutsHelp());
    const kept = keptBySummary(entries, room);
    const isSummaryDue = kept !== undefined && (isForced || needsSummary(entries, room, kept));
    if (!isSummaryDue && (cause === 'asked' || !cutsHelp())) return undefined;

    const { summary, facts = [], problem } = isSummaryDue ? await this.summarise(kept, room, focus) : {};
    // Nothing presses, so a list of steps is not worth the conversation.
    if (problem && cause === 'asked')
      return { report: `No summary was made, so the conversation is as it was. ${problem}`, isWarning: true };

    const summarised = summary ? withSummary(entries, summary) : entries;
    const cuts = planCuts(summarised, gauge.room);
    log.append({ type: 'compaction', cause, summary, cuts });
    log.append({ type: 'usage', used: gauge.used, size: gauge.size, cost: log.state.usage?.cost ?? null });

    const what = summary ? 'summarised earlier messages' : `shortened ${whatIsCut(summarised, cuts)}`;
    const sizes = `from about ${count(before)} to ${count(gauge.used)} of ${count(gauge.size)} tokens`;
    const warnings = [
      ...(problem ? [`The summary is only a list of the latest steps. ${problem}`] : []),
      // Between turns, the last request has been read and answered.
      ...(cause === 'asked' ? [] : this.lossesOfRequest(summarised, log.state.transcript.entries)),
      ...lossesOfRules(summarised, log.state.transcript.entries),
    ];
    const report = [`Compacted the conversation ${sizes}: ${what}.`, ...warnings, ...(await this.remember(facts))];
    return { report: report.join('\n'), isWarning: warnings.length > 0, summary: summary?.text };
  }

  private async summarise(kept: number, room: number, focus: string): Promise<Written & { summary: Summary }> {
    const { session, bench, connection } = this.parts;
    const { log } = session;
    const { entries } = log.state.transcript;
    const allowances = allowancesFor(room);
    log.announce({ type: 'notice', severity: 'info', text: 'Summarising earlier messages…' });
    const written = await new Summariser(session, connection, this.occasion).write({
      entries: entries.slice(0, entries.length - kept),
      tokens: allowances.text,
      focus,
      wantsFacts: this.keepsFacts,
    });
    const summary: Summary = {
      kept,
      text: bench.secrets.mask(written.text),
      author: written.problem ? 'code' : 'model',
      state: stateOfWork(log.state, (path) => bench.workspace.display(path), allowances.state),
      carriedTokens: allowances.carried,
    };
    return { ...written, summary };
  }

  private lossesOfRequest(before: Entry[], after: Entry[]): string[] {
    const at = before.findLastIndex(isRequest);
    if (sizeOf(after.slice(at, at + 1)) >= sizeOf(before.slice(at, at + 1))) return [];
    const { window } = this.occasion.gauge;
    const remedy = window.statedSize
      ? 'Send less at once, or use a model with a larger window.'
      : `If the window is larger, set models.${this.occasion.model.route.model}.context_window in config.yaml.`;
    return [`Your message, with what is attached to it, is too long, so the model reads only part of it. ${remedy}`];
  }

  private get keepsFacts(): boolean {
    const { session } = this.parts;
    return session.settings.config.learning.memory && !isUnattended(session);
  }

  /** Offers the facts to memory, which decides. Returns lines for the user. */
  private async remember(facts: Fact[]): Promise<string[]> {
    if (facts.length === 0 || !this.keepsFacts) return [];
    const { session, bench } = this.parts;
    // The whole log, since a summary may repeat what a tool said before an earlier compaction.
    const evidence = evidenceIn(session.log.history());
    const lines: string[] = [];
    for (const fact of facts) {
      const write = { action: 'add', ...fact, author: 'compaction', session: session.id } as const;
      const { notice } = await bench.memory.offer(write, evidence);
      if (notice) lines.push(notice);
    }
    return lines;
  }
}
