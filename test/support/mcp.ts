import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { together } from './model.ts';
import { ROOT } from './rig.ts';

const reference = (name) => join(ROOT, 'node_modules/@modelcontextprotocol', name, 'dist/index.js');
export const EVERYTHING = { command: process.execPath, args: [reference('server-everything')] };
export const filesystem = (folder) => ({ command: process.execPath, args: [reference('server-filesystem'), folder] });
export const SMALL_SERVER = join(ROOT, 'test/support/mcp-server.mjs');

/** The settings of one `mcp-server.mjs`, and what it has heard by method. */
export function smallServer(rig, name, quirks = [], env = {}) {
  const RECORD = join(rig.root, `${name}.jsonl`);
  const lines = () => (existsSync(RECORD) ? readFileSync(RECORD, 'utf8').split('\n').slice(0, -1) : []);
  return {
    settings: { command: process.execPath, args: [SMALL_SERVER, ...quirks], env: { RECORD, ...env } },
    heard: (wanted) =>
      lines()
        .map((line) => JSON.parse(line))
        .filter(({ method }) => method === wanted),
  };
}

/** server-everything would listen on every interface, and does not tell a port that the system chose. */
const ON_LOOPBACK = `
  import { Server } from 'node:http';
  const { listen } = Server.prototype;
  Server.prototype.listen = function (port) {
    return listen.call(this, Number(port), '127.0.0.1', () => process.send(this.address().port));
  };`;

export async function serveEverything(transport, port = 0) {
  const preload = ['--import', `data:text/javascript,${encodeURIComponent(ON_LOOPBACK)}`];
  const child = spawn(process.execPath, [...preload, ...EVERYTHING.args, transport], {
    env: { PORT: String(port) },
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  const exited = once(child, 'exit');
  async function stop() {
    child.kill('SIGKILL');
    await exited;
  }
  onTestFinished(stop);
  const [chosen] = await once(child, 'message');
  return { port: chosen, url: `http://127.0.0.1:${chosen}/${transport === 'sse' ? 'sse' : 'mcp'}`, stop };
}

export const configureServers = (rig, servers) => rig.configure(JSON.stringify({ mcp_servers: servers }));

const unmarked = (result) => result.match(/^<untrusted source="MCP .*?">\n(.*)\n<\/untrusted>/s)?.[1] ?? result;

/** Opens a session. `settled` gives `/mcp` once no server is starting, which can take long on a loaded machine. */
export async function openWithServers(rig, mcpServers = []) {
  const editor = rig.start();
  await editor.initialize();
  editor.sessionId = (await editor.request('session/new', { cwd: rig.cwd, mcpServers })).sessionId;
  const say = async (text) => (await editor.prompt(text)).text;
  return {
    editor,
    say,
    async settled() {
      await expect.poll(() => say('/mcp'), { interval: 200, timeout: 40_000 }).not.toContain('still starting');
      return say('/mcp');
    },
    async run(...replies) {
      rig.model.script(together(...replies));
      const turn = await editor.prompt('Go on');
      return { ...turn, results: rig.model.results().slice(-replies.length).map(unmarked) };
    },
    offered: () =>
      rig.model.requests.at(-1).tools.flatMap((tool) => (/^mcp__/.test(tool.function.name) ? tool.function : [])),
    commands: () => editor.since().of('available_commands_update').at(-1).availableCommands,
  };
}
