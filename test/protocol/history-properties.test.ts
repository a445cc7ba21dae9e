// The scripted server holds each request to the rules of its API. This adds what must hold from one to the next.
import { join } from 'node:path';
import Database from 'better-sqlite3';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { read, shell, write } from '../support/calls.ts';
import { call, latch, refusal, together } from '../support/model.ts';
import { check, LONG, mostly, oneOf } from '../support/property.ts';
import { PNG, reload, rigWithProviders, setOption } from '../support/providers.ts';
import { filler, SUMMARY } from '../support/small-window.ts';

const MODELS = ['deepseek:chat', 'openai:responses', 'anthropic:messages'];
const CALLS = {
  read: read('a.txt'),
  large: read('large.txt'),
  missing: read('missing.txt'),
  instructed: read('pkg/b.txt'),
  asking: write('new.txt', 'new\n'),
  running: shell('echo ran'),
  unknown: call('no such tool', {}),
  malformed: call('read', '{"path": '),
};
const FAULTS = {
  refused: () => refusal(400, 'No'),
  busy: () => refusal(503, 'Busy'),
  overflow: () => refusal(400, 'The prompt is too long'),
  empty: () => ({}),
};

const interruption = oneOf('cancel', 'cancel', 'steer', 'steer', 'kill');
const reply = fc.record({
  text: oneOf('', '', 'Working 🙂', ' \n', '<think>Hm</think>So', 'Half \ud83d'),
  thought: oneOf('', 'Let me see'),
  calls: fc.array(oneOf(...Object.keys(CALLS)), { maxLength: 3 }),
  fault: mostly(oneOf(''), oneOf(...Object.keys(FAULTS), 'overflow', 'severed', 'length'), 3),
  interruption: mostly(oneOf(''), interruption, 3),
  stage: oneOf('request', 'stream', 'approval', 'end'),
});
const summary = fc.record({
  fault: mostly(oneOf(''), oneOf('refused', 'overflow')),
  interruption: mostly(oneOf(''), interruption),
});
const summaries = fc.array(summary, { maxLength: 2 });
const turn = fc.record({
  kind: oneOf('turn'),
  attached: mostly(oneOf(''), oneOf('image', 'file')),
  replies: fc.array(reply, { maxLength: 4 }),
  summaries,
  atOnce: mostly(oneOf(''), oneOf('cancel', 'steer'), 8),
});
const action = fc.oneof(
  { weight: 6, arbitrary: turn },
  { weight: 2, arbitrary: fc.record({ kind: oneOf('switch'), model: oneOf(...MODELS) }) },
  { weight: 1, arbitrary: fc.record({ kind: oneOf('command'), text: oneOf('/compact'), summaries }) },
  {
    weight: 2,
    arbitrary: fc.record({
      kind: oneOf('command'),
      text: oneOf(
        ...['/rewind 1 confirm', '/rewind 2 conversation confirm', '/rewind 3 confirm', '/undo', '/redo'],
        ...['/continue', '/mode plan', '/mode ask'],
      ),
    }),
  },
  { weight: 1, arbitrary: fc.record({ kind: oneOf('restart') }) },
);

const unmarked = (value) => JSON.stringify(value, (key, each) => (key === 'cache_control' ? undefined : each));
const systemOf = ({ instructions, system, messages }) => instructions ?? system?.[0].text ?? messages[0].content;

/** A request as one text that is left open at its end, since a note may join the last message. */
const asSent = (request) =>
  unmarked([request.tools, systemOf(request), request.input ?? request.messages]).replace(/["\]}]+$/, '');

/** What a request tells of, in a form that is the same for every API. */
const storyOf = (request) =>
  unmarked(request.input ?? request.messages).match(/(Request|Steering|Answer) \d+\.|alpha|Not run/g) ?? [];

/** Plays the user and the model of one session. */
class Play {
  /** The requests for steps, each with the number of times that the history had been shortened before it. */
  steps = [];
  delivered = [];
  replies = [];
  summaries = [];
  count = 0;

  constructor(rig, editor, seen) {
    Object.assign(this, { rig, editor, seen });
    rig.model.script(...Array(500).fill((request, wire) => this.answer(request, wire)));
  }

  get shortenings() {
    const database = new Database(join(this.rig.home, 'state.db'), { readonly: true });
    try {
      const sql = "SELECT type FROM events WHERE session = ? AND type IN ('compaction', 'rewind', 'rewind_cancelled')";
      return database.prepare(sql).pluck().all(this.editor.sessionId);
    } finally {
      database.close();
    }
  }

  async interrupt(how) {
    const { editor } = this;
    if (how) this.seen.add(how);
    if (how === 'cancel') await editor.cancel();
    if (how === 'kill') await editor.kill();
    if (how !== 'steer') return;
    const text = `Steering ${++this.count}.`;
    editor.request('_knack/steer', { sessionId: editor.sessionId, prompt: [{ type: 'text', text }] }).then(
      ({ delivered }) => delivered && this.delivered.push(text),
      () => {},
    );
  }

  async answer(request, wire) {
    this.seen.add(request.path);
    if (systemOf(request).startsWith('Summarise')) {
      const { fault, interruption } = this.summaries.shift() ?? {};
      await this.interrupt(interruption);
      return FAULTS[fault]?.() ?? SUMMARY;
    }
    this.steps.push({ request, shortenings: this.shortenings.length });
    const { text = 'Done', thought, calls = [], fault, interruption, stage } = this.replies.shift() ?? {};
    const reach = (now) => this.interrupt(now === stage ? interruption : '');
    this.editor.approve = () => reach('approval').then(() => (this.count % 3 ? 'once' : 'cancelled'));
    await reach('request');
    if (FAULTS[fault]) return FAULTS[fault]();

    const hold = latch();
    // By then the server has sent the text, and waits to send the calls.
    setTimeout(async () => {
      await reach('stream');
      if (fault === 'severed') wire.response.destroy();
      hold.open();
      setTimeout(() => reach('end'));
    }, 5);
    const cutOff = { '/v1/messages': 'max_tokens', '/v1/responses': 'max_output_tokens' }[request.path] ?? 'length';
    return {
      ...together(...calls.map((name) => CALLS[name])),
      text: text.trim() ? `${text} Answer ${++this.count}.` : text,
      thought,
      deltas: thought ? [{ reasoning_content: thought }] : [],
      hold: hold.opened,
      finish: fault === 'length' ? cutOff : undefined,
    };
  }

  async restart() {
    this.editor = await reload(this.rig, this.editor);
  }

  async send(prompt, { replies = [], summaries = [], atOnce }) {
    Object.assign(this, { replies: [...replies], summaries: [...summaries] });
    const ended = this.editor.prompt(prompt).catch((error) => ({ error }));
    await this.interrupt(atOnce);
    const { error } = await ended;
    // Lets an interruption that was due at the end of the last reply come now.
    await new Promise((resolve) => setTimeout(resolve, 10));
    if (this.editor.process.killed) await this.restart();
    else if (error) expect(error.message).toMatch(/\bNo\b|Busy|too long|empty reply|broke off|connection/i);
  }

  async act(action) {
    if (action.kind === 'restart') return this.restart();
    if (action.kind === 'switch') return setOption(this.editor, 'model', action.model);
    if (action.kind === 'command') return this.send(action.text, action);
    const attachments = {
      image: { type: 'image', mimeType: 'image/png', data: PNG },
      file: { type: 'resource', resource: { uri: `file://${this.rig.path('large.txt')}`, text: filler('large', 300) } },
    };
    return this.send(
      [{ type: 'text', text: `Request ${++this.count}.` }].concat(attachments[action.attached] ?? []),
      action,
    );
  }
}

test(
  'after any mix of mishaps, each request is well formed and extends the last unless that was shortened',
  LONG,
  async () => {
    const models = Object.fromEntries(MODELS.map((name) => [name.split(':')[1], { context_window: 12_000 }]));
    const files = {
      'a.txt': 'alpha\n',
      'large.txt': filler('large', 300),
      'pkg/b.txt': 'b\n',
      'pkg/AGENTS.md': 'Use tabs.',
    };
    const rig = await rigWithProviders({ model: MODELS[0], models, learning: { daily_reviews: 0 } }, { files });
    const seen = new Set();
    let editor = await rig.open();

    const actions = fc.array(action, { minLength: 4, maxLength: 12, size: 'max' });
    const property = fc.asyncProperty(oneOf(...MODELS), actions, async (model, given) => {
      rig.model.requests.length = 0;
      await editor.newSession();
      await setOption(editor, 'model', model);
      const play = new Play(rig, editor, seen);
      try {
        for (const each of given) await play.act(each);
        Object.assign(play, { replies: [], summaries: [] });
        expect(await play.editor.prompt('Request 0.')).toMatchObject({ stopReason: 'end_turn' });
      } finally {
        editor = play.editor;
      }

      expect(rig.model.rejected.splice(0)).toEqual([]);
      for (const [index, { request, shortenings }] of play.steps.slice(1).entries()) {
        const last = play.steps[index];
        if (shortenings > last.shortenings) continue;
        expect(systemOf(request)).toBe(systemOf(last.request));
        const form = request.model === last.request.model ? asSent : storyOf;
        expect(form(request).slice(0, form(last.request).length)).toEqual(form(last.request));
      }
      const story = storyOf(play.steps.at(-1).request);
      expect(story).toContain('Request 0.');
      if (play.shortenings.every((type) => type === 'compaction'))
        for (const text of play.delivered) expect(story.filter((each) => each === text)).toEqual([text]);
      for (const type of play.shortenings) seen.add(type);
      await editor.session('close');
    });
    await check(property, 10, { endOnFailure: true });

    const paths = ['/v1/chat/completions', '/v1/responses', '/v1/messages'];
    expect([...seen]).toEqual(expect.arrayContaining([...paths, 'cancel', 'steer', 'compaction']));
  },
);
