// The `_knack/*` requests.
import { resolve } from 'node:path';
import type { CancellationToken } from 'vscode-jsonrpc/node';
import type * as z from 'zod/mini';
import { DOWNLOAD_PROGRESS, type Method, type Params, REQUESTS, type Results } from '../../protocol/editor.ts';
import { validate } from '../config/validate.ts';
import { type Board, withBoard } from '../jobs/board/board.ts';
import { diffOf, taskPage } from '../jobs/board/pages.ts';
import { workInBackground } from '../jobs/board/supervisor.ts';
import { Review } from '../runtime/changes/review.ts';
import { previewRewind } from '../runtime/commands/undo.ts';
import { withWorkbench } from '../runtime/desk.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { completeSetup, download, modelsAt, planDownload, providerChoices } from '../runtime/setup/editor-setup.ts';
import { SkillShelf } from '../runtime/skills/skill-shelf.ts';
import { type Handler, handler } from './handler.ts';
import { cwd as cwdSchema, PARAMS, toParts } from './params.ts';
import type { AcpSessions } from './sessions.ts';

const SEARCH_RESULTS = 50;
const EDITOR_TIMEOUT_MS = 60_000;

type Methods = { [Name in Method]: (params: Params<Name>, token: CancellationToken) => Promise<Results[Name]> };

const folderAt = (cwd: string) => resolve(validate(cwdSchema, cwd, (problem) => `Invalid cwd: ${problem}.`));

function methods(runtime: Runtime, sessions: AcpSessions): Methods {
  const signal = AbortSignal.timeout(EDITOR_TIMEOUT_MS);
  const onShelf = <T>(cwd: string, work: (shelf: SkillShelf) => T | Promise<T>) =>
    withWorkbench(runtime, folderAt(cwd), { warn: console.error }, async (bench) =>
      work(new SkillShelf(bench, signal)),
    );
  const onBoard = <T>(cwd: string, work: (board: Board) => T | Promise<T>) => withBoard(runtime, folderAt(cwd), work);
  async function review(id: string): Promise<Review> {
    const session = sessions.get(id);
    return new Review(session, await session.bench(), signal);
  }

  return {
    async '_knack/steer'(params) {
      const { sessionId, prompt } = validate(PARAMS.prompt, params, (problems) => `Invalid prompt: ${problems}.`);
      return { delivered: await sessions.get(sessionId).steer(toParts(prompt)) };
    },
    '_knack/search_sessions': async ({ cwd, query }) => ({
      sessions: (await runtime.searchSessions(query, SEARCH_RESULTS, folderAt(cwd))).map(
        ({ id, title, updatedAt }) => ({
          sessionId: id,
          title: title ?? '',
          updatedAt: new Date(updatedAt).toISOString(),
        }),
      ),
    }),
    async '_knack/preview_rewind'({ sessionId, message, scope }) {
      const session = sessions.get(sessionId);
      return {
        markdown: await session.runErrand((bench) => previewRewind(message, scope, { session, bench, signal })),
      };
    },
    async '_knack/changes'({ sessionId }) {
      const open = await review(sessionId);
      return { files: await open.files(), watch: open.reflog };
    },
    '_knack/change': async ({ sessionId, path }) => ({ change: await (await review(sessionId)).file(path) }),
    '_knack/verdict': ({ sessionId, ...verdict }) =>
      sessions.get(sessionId).runErrand(async () => {
        const open = await review(sessionId);
        await open.decide(verdict);
        return { files: await open.files() };
      }),
    '_knack/skills': ({ cwd }) => onShelf(cwd, (shelf) => shelf.list()),
    '_knack/skill_version': ({ cwd, name, version }) => onShelf(cwd, (shelf) => shelf.changeIn(name, version)),
    '_knack/skill_action': (params) => onShelf(params.cwd, (shelf) => shelf.act(params)),
    '_knack/providers': async () => ({ providers: await providerChoices(runtime) }),
    '_knack/models': async (choice) => ({ models: await modelsAt(runtime, choice) }),
    '_knack/setup': async (choice) => ({ warnings: await completeSetup(runtime, choice) }),
    '_knack/plan_download': ({ model }) => planDownload(runtime, model, signal),
    '_knack/download'({ model }, token) {
      const cancel = new AbortController();
      token.onCancellationRequested(() => cancel.abort());
      return download(runtime, model, (progress) => sessions.notify(DOWNLOAD_PROGRESS, progress), cancel.signal);
    },
    '_knack/board': ({ cwd }) => onBoard(cwd, (board) => ({ tasks: board.summaries() })),
    '_knack/task': ({ cwd, id }) =>
      onBoard(cwd, async (board) => ({ markdown: taskPage(board, id), diff: await diffOf(board, id) })),
    '_knack/add_task': ({ cwd, ...draft }) => onBoard(cwd, async (board) => ({ id: await board.add(draft, 'user') })),
    '_knack/task_action': ({ cwd, id, action, text }) =>
      onBoard(cwd, (board) => ({ message: board.act(id, action, text) })),
    '_knack/work_board': ({ cwd }) => onBoard(cwd, async (board) => ({ message: await workInBackground(board) })),
  };
}

const isMethod = (name: string): name is Method => Object.hasOwn(REQUESTS, name);

function handlerFor<Name extends Method>(name: Name, table: Methods): Handler {
  const schemas: { [Each in Method]: z.ZodMiniType<Params<Each>> } = REQUESTS;
  return handler(schemas[name], table[name]);
}

export function editorMethod(name: string, runtime: Runtime, sessions: AcpSessions): Handler | undefined {
  return isMethod(name) ? handlerFor(name, methods(runtime, sessions)) : undefined;
}
