import { PURPOSE as SERVED } from '../api/serve/purpose.ts';
import { KnackError } from '../config/errors.ts';
import type { Mode } from '../config/schema.ts';
import type { Host } from '../runtime/open-session.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { Session } from '../runtime/session.ts';
import type { Store } from '../store/store.ts';

const MAX_LOOKED_AT = 1000;

export interface SessionFlags {
  mode?: Mode;
  model?: string;
  /** An id, or true for the user's own newest session in this folder. */
  resume?: string | true;
}

/** A mode given as a flag holds for this session, and is not remembered for the project. */
export async function openSession(
  runtime: Runtime,
  { mode, model, resume }: SessionFlags,
  given: Host,
): Promise<Session> {
  const host = { ...given, mcpServers: () => [] };
  const session =
    resume !== undefined
      ? await Session.open(runtime, findId(runtime, resume), undefined, host)
      : await Session.create(runtime, process.cwd(), () => host);
  if (mode) session.log.record({ type: 'mode', mode });
  if (model) session.setModel(model);
  return session;
}

function findId({ store }: Runtime, resume: string | true): string {
  if (resume !== true) return store.sessions.find(resume).id;
  const row = store.sessions.list({ cwd: process.cwd(), limit: MAX_LOOKED_AT }).find(({ id }) => isUsersOwn(store, id));
  if (!row) throw new KnackError('not_found', 'This folder has no session to resume. Run `knack` to start one.');
  return row.id;
}

/** Schedules and `knack serve` also leave sessions in the user's folder. Other jobs work in a folder of their own. */
function isUsersOwn({ schedules, usage }: Store, session: string): boolean {
  return !schedules.isRun(session) && !usage.hasPurpose(session, SERVED);
}
