import { KnackError, messageOf } from '../config/errors.ts';
import { InboxNotices } from '../jobs/inbox-notices.ts';
import { formatCost } from '../models/prices.ts';
import { resolveRoute } from '../models/providers.ts';
import type { Answer, Approval, Choice } from '../policy/gate.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Session } from '../runtime/session.ts';
import type { Question } from '../tools/ask-user.ts';
import { LineInput } from './input.ts';
import { openSession, type SessionFlags } from './open.ts';
import { Renderer } from './render.ts';
import { isInteractive, stderr, stdout } from './terminal.ts';

const KEYS: Record<Choice, [key: string, word: string]> = {
  once: ['y', 'yes'],
  turn: ['t', 'turn'],
  always: ['a', 'always'],
  reject: ['n', 'no'],
};

async function approve(input: LineInput, approval: Approval, signal: AbortSignal): Promise<Answer> {
  const { call, reason, detail, options } = approval;
  // Other subagents may have printed since its card.
  if (call.card.by) stdout.line(`${call.card.by} asks: ${call.card.title}`, 'bold');
  if (detail) stdout.line(detail.replace(/^/gm, '  '));
  if (reason) stdout.line(`  Knack asks because ${reason}.`, 'yellow');
  for (const { choice, label } of options) {
    stdout.line(`  [${KEYS[choice][0]}] ${label}${choice === 'reject' ? ' (or type what to do instead)' : ''}`, 'cyan');
  }
  let line: string | undefined = '';
  while (line === '') line = (await input.answer('  Allow? ', signal))?.trim();
  if (line === undefined) return { choice: 'reject', message: 'the input ended, so nobody is there to approve it.' };
  const picked = options.find(({ choice }) => KEYS[choice].includes(line.toLowerCase()));
  return picked ? { choice: picked.choice } : { choice: 'reject', message: line };
}

async function ask(input: LineInput, { text, options }: Question, signal: AbortSignal): Promise<string | undefined> {
  stdout.line(text.replace(/^/gm, '  '), 'yellow');
  for (const [index, option] of options.entries()) stdout.line(`  [${index + 1}] ${option}`, 'cyan');
  const line = (await input.answer('  Your answer (Enter skips): ', signal))?.trim();
  return options.find((_, index) => line === String(index + 1)) ?? line;
}

async function setUpIfNeeded(runtime: Runtime): Promise<void> {
  try {
    resolveRoute(await runtime.settings());
  } catch (error) {
    if (!(error instanceof KnackError && error.kind === 'setup' && isInteractive())) throw error;
    const { setUp } = await import('./setup.ts');
    await setUp(runtime, {});
  }
}

function showStatus({ log }: Session): void {
  const { usage } = log.state;
  if (usage) stdout.line(`${usage.used} tokens of context, session cost ${formatCost(usage.cost)}`, 'dim');
}

export async function chat(runtime: Runtime, flags: SessionFlags): Promise<void> {
  await setUpIfNeeded(runtime);
  const renderer = new Renderer(stdout);
  const session = await openSession(runtime, flags, {
    onEvent: (event) => renderer.show(event),
    approve(approval, signal) {
      renderer.preview(approval.call.id, approval.diffs);
      return approve(input, approval, signal);
    },
    ask: (question, signal) => ask(input, question, signal),
  });
  let isBusy = false;
  const input: LineInput = new LineInput(() => {
    if (isBusy) session.cancel();
    else if (!input.clear()) input.close();
  });
  void session.warm();

  stdout.line(`Knack in ${session.project.cwd}, with ${session.route.model}, in ${session.mode} mode.`, 'bold');
  if (session.log.state.title) stdout.line(`Resuming: ${session.log.state.title}`);
  stdout.line('/help lists the commands. Ctrl-C stops a turn; /exit or Ctrl-D leaves.', 'dim');
  const notices = new InboxNotices(runtime);
  for (;;) {
    notices.tell(session);
    const text = await input.message('> ');
    if (text === undefined || /^\/(exit|quit)$/.test(text.trim())) break;
    if (!text.trim()) continue;
    isBusy = true;
    const usageBefore = session.log.state.usage;
    await session.prompt([{ type: 'text', text }]).catch((error: unknown) => {
      stderr.line(messageOf(error), 'red');
      if (!isInteractive()) process.exitCode = 1;
    });
    isBusy = false;
    if (session.log.state.usage !== usageBefore) showStatus(session);
    stdout.line();
  }
  input.close();
  await session.close();
  if (session.log.state.title) stdout.line(`Resume with: knack --resume ${session.id.slice(0, 8)}`, 'dim');
}
