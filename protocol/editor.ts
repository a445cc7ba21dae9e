// What Knack adds to ACP. docs/editors.md describes each method.
import * as z from 'zod/mini';
import { BOARD_REQUESTS, type BoardResults } from './board.ts';
import { LEARNED, type Learned } from './learned.ts';
import { REWIND_SCOPES } from './rewind.ts';

const sessionId = z.string();
const cwd = z.string();
const name = z.string();
const counting = z.int().check(z.positive());
const model = z.string().check(z.trim(), z.minLength(1));
const endpoint = { provider: z.string(), baseUrl: z.optional(z.string()), key: z.optional(z.string()) };

/** The params of each request from the editor. */
export const REQUESTS = {
  /** `prompt` is as in `session/prompt`. */
  '_knack/steer': z.object({ sessionId, prompt: z.array(z.unknown()) }),
  '_knack/search_sessions': z.object({ cwd, query: z.string() }),
  '_knack/preview_rewind': z.object({ sessionId, message: counting, scope: z.enum(REWIND_SCOPES) }),
  '_knack/changes': z.object({ sessionId }),
  '_knack/change': z.object({ sessionId, path: z.string() }),
  /** On one hunk, on one file, or without a path on all. */
  '_knack/verdict': z.object({
    sessionId,
    keep: z.boolean(),
    path: z.optional(z.string()),
    hunk: z.optional(z.object({ index: z.int().check(z.nonnegative()), stamp: z.string() })),
  }),
  '_knack/skills': z.object({ cwd }),
  '_knack/skill_version': z.object({ cwd, name, version: counting }),
  '_knack/skill_action': z.discriminatedUnion('action', [
    z.object({ cwd, name, action: z.enum(['archive', 'restore']) }),
    /** `rollback` returns to that version, and `unlearn` takes it back. */
    z.object({ cwd, name, action: z.enum(['rollback', 'unlearn']), version: counting }),
  ]),
  '_knack/providers': z.object({}),
  '_knack/models': z.object(endpoint),
  '_knack/setup': z.object({ ...endpoint, model }),
  /** For the built-in model: what is missing, and getting it. A download ends on `$/cancel_request`. */
  '_knack/plan_download': z.object({ model }),
  '_knack/download': z.object({ model }),
  ...BOARD_REQUESTS,
};

export interface ChangedFile {
  path: string;
  /** As the workspace names it. */
  name: string;
  status: 'added' | 'changed' | 'deleted';
  added: number;
  removed: number;
}

export interface FileChange extends ChangedFile {
  /** The file as it is now, without the hunks that wait for a verdict. */
  base: string;
  /** Each starts at a line of the file as it is now, and at one of the base, counted from 0. */
  hunks: { line: number; baseLine: number; added: number; removed: number }[];
  /** Names this state of the file, so that a verdict cannot hit another hunk than the one that was seen. */
  stamp: string;
}

export interface SkillVersion {
  version: number;
  at: string;
  author: string;
  reason: string;
  origin: string;
}

export interface SkillEntry {
  name: string;
  description: string;
  kind: 'guide' | 'recipe';
  state: string;
  reason?: string;
  source: string;
  /** Its SKILL.md. */
  file: string;
  uses: number;
  helped: number;
  harmed: number;
  /** What learning it cost, in words. */
  cost: string;
  /** Oldest first. */
  versions: SkillVersion[];
}

export interface ProviderChoice {
  provider: string;
  title: string;
  /** The key or server that was found, if any. */
  found?: string;
  baseUrl?: string;
  /** Its address is the user's to give. */
  asksForAddress: boolean;
  key: 'needed' | 'optional' | 'found' | 'none';
  /** Only the built-in provider has one. Its models are downloaded before `_knack/setup`. */
  suggestedModel?: string;
}

export interface DownloadPlan {
  /** The name to give to `_knack/setup`. */
  model: string;
  /** What has yet to be downloaded and how big it is, in words. */
  missing?: string;
}

export interface DownloadProgress {
  step: string;
  bytes?: { received: number; total: number };
}

export interface Results extends BoardResults {
  /** Answered once the model has been given the message, or the turn has ended without that. */
  '_knack/steer': { delivered: boolean };
  '_knack/search_sessions': { sessions: { sessionId: string; title: string; updatedAt: string }[] };
  '_knack/preview_rewind': { markdown: string };
  /** Ask again when the file `watch` changes, as it does with a commit. It may not exist. */
  '_knack/changes': { files: ChangedFile[]; watch?: string };
  '_knack/change': { change: FileChange | null };
  '_knack/verdict': { files: ChangedFile[] };
  '_knack/skills': { skills: SkillEntry[]; problems: { path: string; message: string }[] };
  '_knack/skill_version': { files: { name: string; before: string; after: string }[] };
  '_knack/skill_action': { text: string };
  '_knack/providers': { providers: ProviderChoice[] };
  '_knack/models': { models: string[] };
  '_knack/setup': { warnings: string[] };
  '_knack/plan_download': DownloadPlan;
  '_knack/download': DownloadPlan;
}

export type Method = keyof typeof REQUESTS;
export type Params<Name extends Method> = z.infer<(typeof REQUESTS)[Name]>;

/** The history has changed under the editor, which should load the session again once the turn has ended. */
export const REWOUND = '_knack/rewound';

export const DOWNLOAD_PROGRESS = '_knack/download_progress';

export interface Notifications {
  [DOWNLOAD_PROGRESS]: DownloadProgress;
  [LEARNED]: Learned;
  [REWOUND]: { sessionId: string };
}

/** A request to the editor: its errors and warnings, once it has looked at `paths`. */
export const DIAGNOSTICS = '_knack/diagnostics';

export interface DiagnosticsParams {
  sessionId: string;
  paths: string[];
  /** Those files have just been written, so their diagnostics may be about to change. */
  afterEdit: boolean;
}

export const diagnosticsResult = z.object({
  diagnostics: z.array(
    z.object({
      path: z.string(),
      /** From 1. */
      line: z.int(),
      severity: z.enum(['error', 'warning']),
      message: z.string(),
      source: z.optional(z.string()),
    }),
  ),
  /** The files that the editor's checkers may not have looked at yet. */
  unchecked: z.array(z.string()),
});
export type DiagnosticsResult = z.infer<typeof diagnosticsResult>;
