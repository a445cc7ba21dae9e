// One refactoring, from its task to the new text of a file, in one model call. It writes nothing.
import { posix } from 'node:path';
import { Instructions } from '../../agent/instructions.ts';
import { KnackError } from '../../config/errors.ts';
import type { Target } from '../../policy/territory.ts';
import { presentSkill } from '../../skills/presentation.ts';
import { readSource } from '../../workspace/sources.ts';
import { fittingSkills } from '../skills/fitting-skills.ts';
import type { Workbench } from '../workbench.ts';
import { MaskedText } from './masked-text.ts';
import { type CallContext, callWithFallbacks } from './model-call.ts';
import { refactoringRequest, refactoringSystem, type TestFiles } from './prompt.ts';
import { textAfter } from './result.ts';
import { type RefactorTask, requestOf } from './task.ts';
import { locateTests } from './test-location.ts';

export interface RefactorContext extends CallContext {
  bench: Workbench;
  /** No folder is open, so the files around this one may be another project's. */
  hasNoFolder?: boolean;
  /** A file's plain text as the user sees it; null if it does not exist. */
  read(target: Target): Promise<string | null>;
}

export interface Refactored {
  /** The task's own, except for tests. */
  target: Target | undefined;
  name: string;
  /** Null for a new file. */
  before: string | null;
  after: string;
}

/** Undefined where the tests go into the file itself, as for one that is not in the workspace. */
async function findTestFiles({ target }: RefactorTask, { bench, signal, read, hasNoFolder }: RefactorContext) {
  const { workspace, territory, shell, secrets } = bench;
  if (!target || hasNoFolder || territory.writeConcern(target)) return undefined;
  const root = workspace.project.workspace;
  const { output } = await shell
    .ripgrep(['--files', '--glob=!node_modules', '--', root], root, signal)
    .catch(() => ({ output: '' }));
  const isTest = (path: string) => /test|spec/i.test(posix.basename(path));
  const files = output.split('\0').flatMap((path) => (path ? workspace.displayReal(path) : []));
  const source = workspace.displayReal(target.real);
  const { path: name, sample } = locateTests(source, files.filter(isTest));
  if (name === source) return undefined;

  const destination = workspace.target(name);
  const concern = territory.writeConcern(destination);
  if (concern)
    throw new KnackError('invalid', `The tests would go to ${name}, but ${concern}. Ask in the chat instead.`);
  const text = await read(destination);
  const sampleTarget = sample === undefined ? undefined : workspace.target(sample);
  const sampleText = sampleTarget && !territory.readConcern(sampleTarget) ? readSource(sampleTarget.real) : undefined;
  const shown: TestFiles = {
    name,
    existing: text?.trim() ? new MaskedText(text, secrets) : undefined,
    sample: sample && sampleText ? { name: sample, text: new MaskedText(sampleText, secrets) } : undefined,
  };
  return { ...shown, target: destination, text };
}

async function systemFor(task: RefactorTask, paths: string[], { session, bench, signal }: RefactorContext) {
  const { log, settings } = session;
  const library = bench.skills.library.refresh();
  const instructions = new Instructions(bench.territory, bench.home);
  for (const path of paths) instructions.enter(path);
  const { texts, sources } = instructions.news(new Map(), settings.config.limits.instruction_chars);
  for (const { path, problem } of sources)
    if (problem) log.notice('warning', `${instructions.label(path)} was ${problem}.`);
  // A path may tell what the work is about, or may drown a request of one word.
  const requests = [requestOf(task), `${requestOf(task)} ${task.name} ${task.language}`];
  const fitting = await fittingSkills(requests, bench, log, signal);
  const guides = fitting.filter(({ kind }) => kind === 'guide');
  for (const { hash } of guides) library.store.count(hash, 'offered');
  return refactoringSystem(
    texts,
    guides.map((skill) => presentSkill(library, skill)),
  );
}

/** The caller has permission to read the task's file, and the bench has learned the secrets. */
export async function refactor(task: RefactorTask, context: RefactorContext): Promise<Refactored> {
  const { secrets } = context.bench;
  const source = new MaskedText(task.text, secrets);
  const tests = task.action === 'test' ? await findTestFiles(task, context) : undefined;
  const paths = [task.target, tests?.target].flatMap((target) => target?.real ?? []);
  const text = secrets.mask(refactoringRequest(task, source, tests));
  const system = secrets.mask(await systemFor(task, paths, context));

  const reply = await callWithFallbacks(
    { system, tools: [], messages: [{ role: 'user', parts: [{ type: 'text', text }] }] },
    context,
  );

  const { target, name, text: before } = tests ?? task;
  const file = tests ? (tests.existing ?? new MaskedText('', secrets)) : source;
  return { target, name, before, after: await textAfter(reply, task, name, file) };
}
