import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { request } from 'node:http';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import OpenAI from 'openai';
import { onTestFinished } from 'vitest';
import { createRig, KNACK } from './rig.ts';

export const KEY = 'serve-key-5f2c81d09ab3';
export const user = (content) => ({ role: 'user', content });
export const assistant = (content) => ({ role: 'assistant', content });
const ignore = () => {};

/** A rig with `knack serve` running on a free port, and the official client for it. */
export async function startServer({ flags = [], env = {}, ...setup } = {}) {
  const rig = await createRig({ ...setup, env: { KNACK_API_KEY: KEY, ...env } });
  const child = spawn(KNACK[0], [KNACK[1], 'serve', '--port', '0', ...flags], { cwd: rig.cwd, env: rig.env });
  const exited = once(child, 'exit');
  const stderr = text(child.stderr);
  const stop = async () => {
    child.kill();
    return { code: (await exited)[0], stderr: await stderr };
  };
  onTestFinished(stop);
  const failed = exited.then(async () => [await stderr]);
  const [line] = await Promise.race([once(createInterface(child.stdout), 'line'), failed]);
  const url = line.match(/^Listening on (\S+)$/)?.[1];
  if (!url) throw new Error(line);
  const client = new OpenAI({ baseURL: url, apiKey: KEY });

  return {
    ...{ rig, url, client, stop },
    model: rig.model,
    ask: (messages, more = {}, options = {}) =>
      client.chat.completions.create({ model: 'knack', messages, ...more }, options),
    sessions: async () => JSON.parse((await rig.knack(['sessions', '--json'])).stdout).sessions,

    /** For what the client would not send. A header set to undefined is left out. */
    async send(method, path, { headers = {}, body = undefined } = {}) {
      const all = Object.entries({ authorization: `Bearer ${KEY}`, ...headers }).filter(([, value]) => value);
      const sent = request(new URL(path, url), { method, headers: Object.fromEntries(all) }).end(body);
      // A refused body may still be on its way when the server stops, and by then Node no longer listens for errors.
      sent.on('error', ignore).once('socket', (socket) => socket.off('error', ignore).on('error', ignore));
      const [response] = await once(sent, 'response');
      const answer = await text(response);
      return { status: response.statusCode, headers: response.headers, ...(answer && JSON.parse(answer)) };
    },
  };
}
