// The rows of docs/limits.md, each far past its limit, through the built command with a capped heap.
import { once } from 'node:events';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { indirect } from '../support/calls.ts';
import {
  asFiles,
  asFrame,
  asPrompt,
  asReply,
  asRequest,
  endlessInput,
  inCommand,
  inLsp,
  inSession,
  letters,
  MIB,
  nested,
  objects,
  pour,
  times,
} from '../support/excess.ts';
import { openWithServers } from '../support/mcp.ts';
import { memoryCap } from '../support/memory-cap.ts';
import { call, latch, together } from '../support/model.ts';
import { createRig } from '../support/rig.ts';
import { user } from '../support/serve.ts';
import { fetchPage, startSite } from '../support/web.ts';

const MAX_RESIDENT_MIB = 512;
const HOME = 'user/.knack';
const SSE = { 'content-type': 'text/event-stream' };

const config = (text) => inCommand(['-p', 'Hi'], () => ({ [`${HOME}/config.yaml`]: text() }));
const skill = (files) =>
  inCommand(['skills', 'list'], () =>
    Object.fromEntries(Object.entries(files()).map(([name, text]) => [`${HOME}/skills/big/${name}`, text])),
  );
const batch = (text) => inCommand(['batch', '../prompts.jsonl'], () => ({ 'prompts.jsonl': text() }));
const schedules = (text) => inCommand(['cron', 'list'], () => ({ [`${HOME}/schedules.yaml`]: text() }));
const hermes = (name, text) => inCommand(['migrate', 'hermes'], () => ({ [`user/.hermes/${name}`]: text() }));
const endlessAnswer = (status, headers, piece, first = '') =>
  asReply(
    () =>
      (_request, { response }) =>
        pour(response.writeHead(status, headers), piece, first),
  );
const chunk = (delta) => `data: ${JSON.stringify({ choices: [{ index: 0, delta }] })}\n\n`;
const aliases = () =>
  `a0: &a0 [x, x]\n${times(30, (n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}, *a${n}]\n`).join('')}`;

/** `start` gives the settings of a server that answers `initialize` with too much. */
const mcp = (start) => async (env) => {
  const rig = await createRig({ env });
  rig.configure(JSON.stringify({ mcp_servers: { big: await start(rig) } }));
  const { editor, settled } = await openWithServers(rig);
  const said = await settled();
  expect((await editor.prompt('Are you there?')).text).toContain('Done.');
  editor.process.stdin.end();
  await editor.exited;
  return said;
};
const localMcp = (text) =>
  mcp((rig) => {
    const script = `require('fs').createReadStream(process.argv[1]).pipe(process.stdout); process.stdin.resume()`;
    return { command: process.execPath, args: ['-e', script, rig.write('answer', `{"result":${text()}}\n`)] };
  });
const remoteMcp = (answer) => mcp(async () => ({ url: `${(await startSite({ '/mcp': answer })).url}/mcp` }));

function talkativeLanguageServer(env) {
  const script = `process.stdout.write('Content-Length: 99000000\\r\\n\\r\\n' + 'x'.repeat(99e6)); process.stdin.resume()`;
  const big = { command: process.execPath, args: ['-e', script], extensions: ['zz'] };
  const files = {
    [`${HOME}/config.yaml`]: JSON.stringify({ code: { sandbox: false, servers: { big } } }),
    'project/a.zz': 'name\n',
  };
  return inSession(
    async (editor, rig) => {
      await editor.prompt('/trust grant');
      rig.model.script(indirect('references', { path: 'a.zz', symbol: 'name', line: 1 }));
      await editor.prompt('Go');
      return rig.model.results()[0];
    },
    () => files,
  )(env);
}

async function steerTooOften(editor, rig) {
  const { opened, open } = latch();
  rig.model.script({ text: 'Wait', hold: opened });
  const turn = editor.prompt('Go');
  await expect.poll(() => rig.model.requests.length).toBe(1);
  const params = { sessionId: editor.sessionId, prompt: [{ type: 'text', text: 'Also this' }] };
  const sent = times(101, () => editor.request('_knack/steer', params).catch((error) => error.message));
  const said = await sent.at(-1);
  open();
  await Promise.all([turn, ...sent]);
  return said;
}

async function growDocument(client) {
  client.type('a.js', 'let a;', `let a; // ${letters(40 * MIB)}`);
  await expect.poll(() => client.messages()).toHaveLength(1);
  expect(await client.actions('a.js', 'let a;')).toEqual([]);
  return client.messages()[0];
}

const ROWS = [
  ['an ACP frame, by size', asFrame(() => `"${letters(100 * MIB)}"`), /32 MiB\. Send less/],
  ['an ACP frame, by depth', asFrame(() => nested(10e6)), /500 levels\. Send less/],
  ['an ACP frame, by values', asFrame(() => objects(10e6)), /200,000 values\. Send less/],
  ['a prompt', asPrompt(() => 'word '.repeat(4 * MIB)), /over 1 MB of text.*Put the text in a file/],
  [
    'attachments',
    inSession(
      (editor, rig) =>
        editor.prompt(
          times(20_000, () => ({ type: 'resource_link', name: 'a', uri: pathToFileURL(rig.path('a.txt')).href })),
        ),
      () => ({ 'project/a.txt': 'line\n'.repeat(10_000) }),
    ),
    /over 1,000 attachments.*Name their folder/,
  ],
  [
    'an image',
    asPrompt(() => [{ type: 'image', mimeType: 'image/png', data: letters(40 * MIB) }]),
    /32 MiB\. Send less/,
  ],
  ['messages during a turn', inSession(steerTooOften), /100 messages are waiting.*later/],

  ['an LSP document', inLsp(growDocument), /32 MiB\. Knack ignores .*a\.js until it is smaller/],
  [
    'an LSP request',
    inLsp((client) => client.request('workspace/executeCommand', { command: 'x', arguments: JSON.parse(nested(600)) })),
    /500 levels\. Send less/,
  ],

  ['a piped prompt', endlessInput(['-p', '-'], 'y\n'), /32 MiB\. Put the text in a file/],
  ['a line of a piped chat', endlessInput([], 'y'), /32 MiB.*Put the text in a file/],

  ['a request to serve, by size', asRequest(() => letters(40 * MIB)), /^413 .*16 MiB\. Send fewer/],
  ['a request to serve, by depth', asRequest(() => nested(7e6)), /^413 .*500 levels\. Send less/],
  [
    'a request to serve, by values',
    asRequest(() => `{"messages":${objects(5e6)}}`),
    /^413 .*200,000 values\. Send less/,
  ],
  [
    'a request to serve, by messages',
    asRequest(() => JSON.stringify({ messages: times(20_000, () => user('Hi')) })),
    /^400 .*messages.*5000/,
  ],

  ['settings, by size', config(() => `# ${letters(20 * MIB)}`), /config\.yaml: it is over 1 MiB\. Shorten it/],
  [
    'settings, by depth',
    config(() => `a: ${nested(400_000)}`),
    /config\.yaml: it is nested over 100 deep\. Flatten it/,
  ],
  ['settings, by keys', config(() => times(90_000, (n) => `k${n}: 1\n`).join('')), /over 40,000 keys.*Shorten it/],
  ['settings, by aliases', config(aliases), /aliases repeat a value over 100 times\. Use fewer/],
  ['settings, with a loop', config(() => 'a: &a [*a]\n'), /inside its own anchor\. Remove it/],
  [
    "a workspace's settings",
    asFiles(() => ({ 'project/.knack/config.yaml': `a: ${nested(400_000)}` })),
    /nested over 100 deep\. Flatten it/,
  ],
  [
    '.env',
    inCommand(['-p', 'Hi'], () => ({ [`${HOME}/.env`]: letters(2 * MIB) })),
    /\.env: it is over 1 MiB\. Shorten it/,
  ],
  [
    '.mcp.json',
    inSession(
      async (editor) => (await editor.prompt('/mcp')).text,
      () => ({
        'project/.mcp.json': JSON.stringify({
          mcpServers: Object.fromEntries(times(20_000, (n) => [`s${n}`, { command: 'x' }])),
        }),
      }),
    ),
    /more than 50 servers/,
  ],

  [
    'an instruction file',
    asFiles(() => ({ 'project/AGENTS.md': letters(50 * MIB) })),
    /AGENTS\.md.*over 1 MiB\. Shorten it/,
  ],
  [
    'imports of instructions',
    asFiles(() => ({
      'project/AGENTS.md': '@0.md',
      ...Object.fromEntries(times(300, (n) => [`project/${n}.md`, `@${n + 1}.md`])),
    })),
    /over 10 deep\. Import it directly/,
  ],
  [
    'rule files',
    asFiles(() => Object.fromEntries(times(400, (n) => [`project/.cursor/rules/${n}.md`, `Rule ${n}.`]))),
    /at most 200 instruction files.*Remove some/,
  ],
  [
    'a memory, by size',
    asFiles(() => ({ [`${HOME}/memories/USER.md`]: letters(50 * MIB) })),
    /USER\.md: it is over 8 MiB\. Shorten it/,
  ],
  [
    'a memory, by entries',
    asFiles(() => ({ [`${HOME}/memories/USER.md`]: times(100_000, String).join('\n§\n') })),
    /over 20,000 entries\. Shorten it/,
  ],
  [
    'a memory of one long entry',
    asFiles(() => ({ [`${HOME}/memories/USER.md`]: 'Likes tea. '.repeat(90_000) })),
    /for a limit of 1375.*Shorten it/,
  ],
  ['a skill', skill(() => ({ 'SKILL.md': letters(50 * MIB) })), /SKILL\.md is over 1 MiB.*Shorten/],
  [
    "a skill's front matter",
    skill(() => ({ 'SKILL.md': `---\na: ${nested(400_000)}\n---\n` })),
    /over 32,000 characters\. Move/,
  ],
  [
    "a skill's manifest",
    skill(() => ({ 'SKILL.md': '---\ndescription: Big\n---\n', 'knack.yaml': aliases() })),
    /over 100 times\. Use fewer/,
  ],

  [
    'schedules, by number',
    schedules(() => times(20_000, (n) => `s${n}:\n  every: 1h\n`).join('')),
    /only the first 200 entries are read\. Remove some/,
  ],
  [
    'a schedule, by depth',
    schedules(() => `deep:\n  prompt: ${nested(400_000)}\n`),
    /nested over 100 deep\. Flatten it/,
  ],
  ['a batch file, by size', batch(() => letters(50 * MIB)), /over 16 MiB\. Shorten it/],
  ['a batch file, by lines', batch(() => '{}\n'.repeat(5e6)), /over 100,000 lines\. Split it/],
  ['a line of a batch file', batch(() => `{"prompt":"Hi","more":${objects(5e6)}}`), /200,000 values\. Leave out/],
  ['a task', inCommand(['board', 'add', letters(100_000)]), /20,?000/],
  ['a file to migrate, by size', hermes('SOUL.md', () => letters(50 * MIB)), /over 8 MiB\. Shorten it/],
  ['settings to migrate', hermes('config.yaml', () => `a: ${nested(3e6)}`), /nested over 100 deep\. Flatten it/],
  ['schedules to migrate', hermes('cron/jobs.json', () => nested(3e6)), /500 levels/],

  ['a reply without end', endlessAnswer(200, SSE, chunk({ content: 'word '.repeat(200) })), /^max_tokens/],
  ['a chunk without end', endlessAnswer(200, SSE, 'x', 'data: '), /a chunk that is over the limit of 32 MiB\. Check/],
  ['a chunk, by depth', asReply(() => (_request, wire) => wire.send(nested(10e6))), /500 levels\. Check/],
  ['a stream without text or end', endlessAnswer(200, SSE, chunk({ padding: letters(30_000) })), /256 MiB\. Check/],
  ['an error without end', endlessAnswer(500, {}, 'x'), /an answer that is over the limit of 32 MiB\. Check/],
  [
    'tool calls',
    asReply(() => together(...times(5000, () => call('read', { path: 'a' })))),
    /over 1,000 tool calls.*none ran/,
  ],
  [
    "a tool's arguments",
    asReply(() => call('read', `{"path":${nested(400_000)}}`)),
    /500 levels, so it did not run\. Do the work in smaller/,
  ],
  ['a command', asReply(() => call('shell', { command: `echo ${letters(150_000)}` })), /100,?000/],
  [
    "a command's output",
    asReply(() => call('shell', { command: 'yes | head -c 100000000' })),
    /characters left out; the first 10 MiB are in/,
  ],
  [
    'a file to edit',
    asReply(
      () => call('edit', { path: 'big.txt', old_string: 'a', new_string: 'b' }),
      () => ({ 'project/big.txt': letters(50 * MIB) }),
    ),
    /over 8 MiB.*Use a command/,
  ],
  [
    'a web page without end',
    async (env) => {
      const site = await startSite({
        '/': (response) => pour(response.writeHead(200, { 'content-type': 'text/html' }), '<p>'),
      });
      const settings = JSON.stringify({ web: { allow: [site.host], allow_private: [site.host] } });
      return asReply(
        () => fetchPage(site.url),
        () => ({ [`${HOME}/config.yaml`]: settings }),
      )(env);
    },
    /larger than 5 MiB \(web\.max_megabytes\)/,
  ],

  ["a language server's message", talkativeLanguageServer, /sent a message that is over the limit of 32 MiB/],
  ["a local MCP server's message, by size", localMcp(() => `"${letters(50 * MIB)}"`), /over 32 MiB/],
  ["a local MCP server's message, by values", localMcp(() => objects(10e6)), /2,000,000 values/],
  [
    "a remote MCP server's message, by depth",
    remoteMcp((response) => response.writeHead(200, { 'content-type': 'application/json' }).end(nested(10e6))),
    /500 levels/,
  ],
  [
    "a remote MCP server's event without end",
    remoteMcp((response) => pour(response.writeHead(200, SSE), `data: ${letters(1000)}\n`)),
    /over 32 MiB/,
  ],
];

test.for(ROWS)('too much is refused: %s', { timeout: 120_000 }, async ([_name, overdo, refusal], { annotate }) => {
  const cap = memoryCap();
  expect(await overdo(cap.env)).toMatch(refusal);
  const [peak] = cap.peaksInMib();
  await annotate(`peak ${peak} MiB`);
  expect(peak).toBeLessThan(MAX_RESIDENT_MIB);
});

test('a flood of frames waits in the pipe, and each request is answered', { timeout: 120_000 }, async () => {
  const cap = memoryCap();
  const editor = await (await createRig({ env: cap.env })).open();
  const { stdin } = editor.process;
  const cancel = '{"jsonrpc":"2.0","method":"session/cancel","params":{"sessionId":"none"}}\n';
  const answers = times(3, () => {
    stdin.write(cancel.repeat(50_000));
    return editor.request('session/list');
  });
  await once(stdin, 'drain');
  expect(await Promise.all(answers)).toHaveLength(3);
  stdin.end();
  await editor.exited;
  expect(cap.peaksInMib()[0]).toBeLessThan(MAX_RESIDENT_MIB);
});

test('JSON just inside the limits is served, and brackets in its strings do not count', async () => {
  const editor = await (await createRig()).open();
  const _meta = {
    deep: JSON.parse(nested(497)),
    wide: times(190_000, () => 0),
    text: '\\"[{,'.repeat(300_000),
    end: '\\',
  };
  expect(await editor.request('session/list', { _meta })).toHaveProperty('sessions');
});
