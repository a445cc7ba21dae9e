// The requests that do work: the commands behind the code actions, and `_knack/refactor`.
import { MessageType } from 'vscode-languageserver';
import * as z from 'zod/mini';
import { REFACTOR, REFACTOR_COMMAND, type RefactorResult, refactorParams } from '../../protocol/inline.ts';
import type { AgentEvent } from '../agent/log.ts';
import { KnackError } from '../config/errors.ts';
import { validate } from '../config/validate.ts';
import type { EditorFile } from '../runtime/inline/editor.ts';
import type { InlineRequest } from '../runtime/inline/refactoring.ts';
import type { InlineWork } from '../runtime/inline/work.ts';
import { HINT_COMMANDS, TITLES } from './actions.ts';
import type { LspClient } from './client.ts';
import { spanOf, textEditsOf } from './positions.ts';
import type { Job, Jobs, Origin } from './progress.ts';

const REPORT_MS = 250;

const { uri, range, version } = refactorParams.shape;
const hintParams = z.object({ uri, range, version, skill: z.string() });

export interface RequestParts {
  client: LspClient;
  jobs: Jobs;
  files: ReadonlyMap<string, EditorFile>;
  work(): Promise<InlineWork>;
}

type Command = (argument: unknown, origin: Origin, parts: RequestParts) => Promise<void>;

const checked = <T>(schema: z.ZodMiniType<T>, value: unknown, name: string) =>
  validate(schema, value, (problems) => `Invalid params for ${name}: ${problems}.`);

function fileFor(params: { uri: string; version?: number }, { files }: RequestParts): EditorFile {
  const file = files.get(params.uri);
  if (!file) throw new KnackError('not_found', `${params.uri.slice(0, 200)} is not open. Open it in the editor first.`);
  if (params.version !== undefined && params.version !== file.version)
    throw new KnackError('failed', 'The text has changed since this action was offered. Choose it again.');
  return file;
}

function requestFrom(value: unknown, name: string, parts: RequestParts): InlineRequest {
  const params = checked(refactorParams, value, name);
  const file = fileFor(params, parts);
  const problems = (params.diagnostics ?? []).map((each) => ({ ...spanOf(file, each.range), message: each.message }));
  return { file, span: spanOf(file, params.range), action: params.action, instruction: params.instruction, problems };
}

/** Turns the session's events into progress, and its warnings into messages. */
function reporter({ report }: Job, client: LspClient): (event: AgentEvent) => void {
  let lines = 0;
  let reportedAt = 0;
  return (event) => {
    if (event.type === 'notice') client.warn(event.text);
    if (event.type === 'attempt_dropped') lines = 0;
    if (event.type !== 'text' && event.type !== 'thought') return;
    if (event.type === 'text') lines += event.text.split('\n').length - 1;
    if (Date.now() - reportedAt < REPORT_MS) return;
    reportedAt = Date.now();
    report(event.type === 'thought' ? 'thinking' : `writing line ${lines + 1}`);
  };
}

const titleOf = ({ action }: InlineRequest) => (action === 'instruct' ? 'refactor' : TITLES[action]);

export async function proposeEdit(params: unknown, origin: Origin, parts: RequestParts): Promise<RefactorResult> {
  const request = requestFrom(params, REFACTOR, parts);
  const { id, edit } = await parts.jobs.run(titleOf(request), origin, async (job) =>
    (await parts.work()).propose(request, job.signal, reporter(job, parts.client)),
  );
  return { id, uri: edit.file.uri, version: edit.file.version, edits: textEditsOf(edit) };
}

export const COMMANDS: Record<string, Command> = {
  async [REFACTOR_COMMAND](argument, origin, parts) {
    const request = requestFrom(argument, REFACTOR_COMMAND, parts);
    const name = await parts.jobs.run(titleOf(request), origin, async (job) =>
      (await parts.work()).refactorAndApply(request, job.signal, reporter(job, parts.client)),
    );
    // Some editors change another file without showing it.
    if (request.action === 'test') parts.client.tell(MessageType.Info, `Added tests to ${name}.`);
  },

  async [HINT_COMMANDS.applied](argument, _origin, { work }) {
    const params = checked(hintParams, argument, HINT_COMMANDS.applied);
    await (await work()).hintApplied(params.uri, params.skill);
  },

  async [HINT_COMMANDS.everywhere](argument, origin, { work, jobs, client }) {
    const params = checked(hintParams, argument, HINT_COMMANDS.everywhere);
    const outcome = await jobs.run(`apply ${params.skill} everywhere`, origin, async ({ signal }) =>
      (await work()).applyEverywhere(params.uri, params.skill, signal),
    );
    client.tell(MessageType.Info, outcome);
  },

  async [HINT_COMMANDS.dismiss](argument, _origin, parts) {
    const params = checked(hintParams, argument, HINT_COMMANDS.dismiss);
    const { start } = spanOf(fileFor(params, parts), params.range);
    await (await parts.work()).dismissHint(params.uri, params.skill, start);
  },
};
