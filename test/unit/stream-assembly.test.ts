import { once } from 'node:events';
import { Readable } from 'node:stream';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { LineReader, LineWriter } from '../../protocol/framing.ts';
import { ChatReply } from '../../server/models/chat-reply.ts';
import { readEvents } from '../../server/models/event-stream.ts';
import { MarkupSplitter } from '../../server/models/markup.ts';
import { MessagesReply } from '../../server/models/messages-reply.ts';
import { ResponsesReply } from '../../server/models/responses-reply.ts';
import { check, cut, cuts, LONG, mostly, oneOf } from '../support/property.ts';

const prose = fc.string({ unit: fc.constantFrom('a', ' ', 'é', '字', '😀', '"', '\\', '{', '}', '\n', '\u2028') });
const args = fc.record({ path: prose, more: fc.record({ deep: prose }) }, { noNullPrototype: true });
const calls = fc.array(fc.record({ name: fc.constantFrom('read', 'write'), arguments: args }), { maxLength: 4 });

async function read(Builder, body, { byteCuts = [1e6], opensInThought = false } = {}) {
  const heard = { text: '', thought: '' };
  const listener = {
    text: (text) => Object.assign(heard, { text: heard.text + text }),
    thought: (text) => Object.assign(heard, { thought: heard.thought + text }),
    textWasThought: () => Object.assign(heard, { text: '', thought: heard.thought + heard.text }),
  };
  const reply = new Builder(listener, new MarkupSplitter(listener, new Set(['read', 'write']), opensInThought));
  await readEvents(new Response(ReadableStream.from(cut(Buffer.from(body), byteCuts))), reply, () => {});
  const made = reply.finish().calls.map((call) => ({ name: call.name, arguments: call.arguments }));
  return { ...heard, calls: made };
}

const asStream = (events, newline = '\n') =>
  events.map((event) => `data: ${event === '[DONE]' ? event : JSON.stringify(event)}${newline}${newline}`).join('');
const asChunks = (deltas) => [...deltas.map((delta) => ({ choices: [{ delta }] })), '[DONE]'];
const assemble = (deltas, options) => read(ChatReply, asStream(asChunks(deltas)), options);

const asContent = (pieces) => pieces.map((content) => ({ content }));

/** Each API's events for a reply whose thought, text and arguments are given in pieces. */
const APIS = {
  chat: {
    Builder: ChatReply,
    events: (thought, text, made) =>
      asChunks([
        ...thought.map((reasoning) => ({ reasoning })),
        ...asContent(text),
        ...made.flatMap(({ name, json }, index) => [
          { tool_calls: [{ index, id: `id${index}`, function: { name } }] },
          ...json.map((piece) => ({ tool_calls: [{ index, function: { arguments: piece } }] })),
        ]),
      ]),
  },
  responses: {
    Builder: ResponsesReply,
    events: (thought, text, made) => [
      ...thought.map((delta) => ({ type: 'response.reasoning_summary_text.delta', delta })),
      { type: 'response.output_item.added', item: { type: 'message' } },
      ...text.map((delta) => ({ type: 'response.output_text.delta', delta })),
      ...made.flatMap(({ name, json }, index) => [
        ...json.map((delta) => ({ type: 'response.function_call_arguments.delta', delta })),
        {
          type: 'response.output_item.done',
          item: { type: 'function_call', call_id: `id${index}`, name, arguments: json.join('') },
        },
      ]),
      { type: 'response.completed', response: {} },
    ],
  },
  messages: {
    Builder: MessagesReply,
    events: (thought, text, made) => [
      ...[
        [{ type: 'thinking', thinking: '' }, thought.map((thinking) => ({ type: 'thinking_delta', thinking }))],
        [{ type: 'text', text: '' }, text.map((piece) => ({ type: 'text_delta', text: piece }))],
        ...made.map(({ name, json }, index) => [
          { type: 'tool_use', id: `id${index}`, name, input: {} },
          json.map((partial_json) => ({ type: 'input_json_delta', partial_json })),
        ]),
      ].flatMap(([content_block, deltas], index) => [
        { type: 'content_block_start', index, content_block },
        ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
      ]),
      { type: 'message_stop' },
    ],
  },
};

/** The ways in which open models write a call as text. */
const SPELLINGS = {
  json: (call) => `<tool_call>\n${JSON.stringify(call)}\n</tool_call>`,
  function: (call) => `<function=${call.name}>${JSON.stringify(call.arguments)}</function>`,
  parameters: ({ name, arguments: { path } }) =>
    `<tool_call>\n<function=${name}>\n<parameter=path>\n${path}\n</parameter>\n</function>\n</tool_call>`,
  keys: ({ name, arguments: { path } }) =>
    `<tool_call>${name}\n<arg_key>path</arg_key>\n<arg_value>${path}</arg_value>\n</tool_call>`,
};

function bodyOf(api, { thought, text, calls: made }, sizes, newline) {
  const pieces = made.map((call) => ({ name: call.name, json: cut(JSON.stringify(call.arguments), sizes) }));
  return asStream(APIS[api].events(cut(thought, sizes), cut(text, sizes), pieces), newline);
}

const replies = fc.record({ thought: prose, text: prose.map((text) => `.${text}`), calls });
const newlines = oneOf('\n', '\r\n', '\r');

describe.each(Object.keys(APIS))('%s', (api) => {
  const { Builder } = APIS[api];

  test('a reply is the same wherever the server cuts its text and the network its bytes', LONG, () =>
    check(
      fc.asyncProperty(replies, cuts, cuts, newlines, async (reply, sizes, byteCuts, newline) => {
        expect(await read(Builder, bodyOf(api, reply, sizes, newline), { byteCuts })).toEqual(reply);
      }),
    ),
  );

  test('a stream that ends early is a failure to retry, never a shorter reply', LONG, () =>
    check(
      fc.asyncProperty(replies, cuts, newlines, fc.nat(), async (reply, sizes, newline, end) => {
        const bytes = Buffer.from(bodyOf(api, reply, sizes, newline).trimEnd());
        await expect(read(Builder, bytes.subarray(0, end % bytes.length))).rejects.toThrow(/broke off|not JSON/);
      }),
    ),
  );

  test('thinking, answer and calls written as tags are recovered wherever the text is cut', LONG, () =>
    check(
      fc.asyncProperty(replies, oneOf(...Object.keys(SPELLINGS)), cuts, async (reply, spelling, sizes) => {
        const isFlat = spelling === 'parameters' || spelling === 'keys';
        const made = reply.calls.map((call) => (isFlat ? { ...call, arguments: { path: call.arguments.path } } : call));
        const text = `<think>${reply.thought}</think>\n\n${reply.text}\n${made.map(SPELLINGS[spelling]).join('\n')}`;
        const heard = await read(Builder, bodyOf(api, { thought: '', text, calls: [] }, sizes));
        expect(heard).toEqual({ ...reply, text: `${reply.text}\n`, calls: made });
      }),
    ),
  );
});

test(
  'calls come out whole wherever their arguments are cut, and however the fragments are labelled',
  LONG,
  async () => {
    const labelling = fc.record({
      index: fc.constantFrom('own', 'zero', 'none'),
      id: fc.constantFrom('own', 'same', 'none'),
      later: fc.constantFrom('bare', 'empty', 'repeated'),
    });
    await check(
      fc.asyncProperty(calls, cuts, labelling, async (made, sizes, style) => {
        const deltas = made.flatMap((call, position) => {
          const index = { own: position, zero: 0 }[style.index];
          const head = { id: { own: `id${position}`, same: 'id' }[style.id], name: call.name };
          const later = { bare: {}, empty: { id: '', name: '' }, repeated: head }[style.later];
          return ['', ...cut(JSON.stringify(call.arguments), sizes)].map((text, nth) => {
            const { id, name } = nth === 0 ? head : later;
            return { tool_calls: [{ index, id, function: { name, arguments: text } }] };
          });
        });
        expect((await assemble(deltas)).calls).toEqual(made);
      }),
      500,
    );
  },
);

test('any jumble of tags, quotes and fences reads the same in pieces as it does whole', LONG, async () => {
  const tags = ['<think>', '</think>', '<tool_call>', '</tool_call>', '<function=read>', '</function>', '</thi', '<'];
  const others = ['<parameter=path>a</parameter>', '{"name":"read"}', '`', '```', '"', ' ', '\n', '.', 'word'];
  const jumble = fc.string({ unit: fc.constantFrom(...tags, ...others), maxLength: 14, size: 'max' });
  await check(
    fc.asyncProperty(jumble, cuts, fc.boolean(), async (text, sizes, opensInThought) => {
      const whole = await assemble(asContent([text]), { opensInThought });
      expect(await assemble(asContent(cut(text, sizes)), { opensInThought })).toEqual(whole);
    }),
    1000,
  );
});

test('JSON-RPC lines are the same wherever a pipe cuts them, and a bad one harms no other', LONG, () => {
  const id = fc.oneof(fc.integer(), prose, fc.constant(null));
  const line = mostly(fc.record({ id, params: args }), oneOf('', ' ', '{"id": 1, "é', '😀'));
  return check(
    fc.asyncProperty(
      fc.array(line),
      cuts,
      oneOf('\n', '\r\n'),
      fc.boolean(),
      async (lines, sizes, newline, isEnded) => {
        const texts = lines.map((each) =>
          each.params ? JSON.stringify({ jsonrpc: '2.0', method: 'echo', ...each }) : each,
        );
        const input = Readable.from(cut(Buffer.from(texts.join(newline) + (isEnded ? newline : '')), sizes));
        let output = '';
        const writer = new LineWriter((written) => {
          output += written;
        });
        new LineReader(input, writer).listen((request) => writer.write({ id: request.id, result: request.params }));
        await once(input, 'end');

        const answers = lines
          .filter((each) => each.params || each.trim())
          .map((each) => (each.params ? { id: each.id, result: each.params } : { id: null, error: { code: -32700 } }));
        expect(
          output
            .split('\n')
            .slice(0, -1)
            .map((each) => JSON.parse(each)),
        ).toMatchObject(answers);
      },
    ),
    300,
  );
});
