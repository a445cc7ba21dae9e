import type { Instructions } from '../../agent/instructions.ts';
import { TITLES } from '../../memory/messages.ts';
import { memoriesIn } from '../../memory/snapshot.ts';
import { estimateMessages, estimateTokens } from '../../models/tokens.ts';
import { localTime } from '../../store/usage.ts';
import { codeSpan, plainProse } from '../markdown.ts';
import type { OpenSession } from '../open-session.ts';
import { describeCost, describeSpending, describeUnpriced, firstOfMonth } from '../spending.ts';
import type { Briefing } from '../turn/briefing.ts';

const AUDIT_ENTRIES_SHOWN = 20;

export function contextReport(session: OpenSession, briefing: Briefing, instructions: Instructions): string {
  const { text, tools, sources } = briefing.preview();
  const { transcript, usage } = session.log.state;
  const files = sources.map(
    ({ path, tokens, problem }) =>
      `- ${codeSpan(instructions.label(path))}: ${tokens} tokens${problem ? `, ${plainProse(problem)}` : ''}`,
  );
  const memories = memoriesIn(text).map((each) => `- ${TITLES[each.target]}: ${estimateTokens(each.text)} tokens`);
  const noMemory = session.settings.config.learning.memory ? '- Empty.' : '- Turned off by `learning.memory`.';
  return [
    '**Instruction files**, in the order that the model reads them',
    ...(files.length > 0 ? files : ['- None. An AGENTS.md in the project would be loaded.']),
    '',
    '**Memory**, as it was at the first prompt. `/memory` shows it as it is now',
    ...(memories.length > 0 ? memories : [noMemory]),
    '',
    '**Sent with each request**, in estimated tokens',
    `- System prompt, with the files known at the first prompt: ${estimateTokens(text)}`,
    `- ${tools.length} tools: ${estimateTokens(JSON.stringify(tools))}`,
    `- Conversation, ${transcript.messages.length} messages: ${estimateMessages(transcript.messages)}`,
    ...(usage ? ['', `The last step used ${usage.used} of ${usage.size} tokens.`] : []),
  ].join('\n');
}

export function usageReport({ runtime, settings, id }: OpenSession): string {
  const cost = describeCost(runtime.store.usage.ofSession(id));
  const lines = [`This session: ${cost}`, ...describeSpending(runtime.store.usage, settings.config.limits)];
  const unpriced = describeUnpriced(runtime.store.usage, firstOfMonth());
  return [...lines.map((line) => `- ${line}`), ...(unpriced ? ['', plainProse(unpriced)] : [])].join('\n');
}

export function auditReport({ runtime, project }: OpenSession): string {
  const lines = runtime.store.audit
    .latest(project.key, AUDIT_ENTRIES_SHOWN)
    .map(
      ({ at, outcome, action, subject, detail }) =>
        `- ${localTime(new Date(at))} **${outcome}** ${action} ${codeSpan(subject)}: ${codeSpan(detail)}`,
    );
  return lines.length > 0
    ? [...lines, '', '`knack audit` shows more.'].join('\n')
    : 'Nothing is on record for this project.';
}
