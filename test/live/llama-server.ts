import { spawn } from 'node:child_process';
import { expect, vi } from 'vitest';
import { freePort } from '../support/free-port.ts';
import { prepareModel } from './prepare-model.mjs';

export async function startLlama(...flags) {
  const { server: program, model } = await prepareModel();
  const port = await freePort();
  const origin = `http://127.0.0.1:${port}`;
  const args = ['--model', model, '--port', port, '--parallel', 1, '--temp', 0, ...flags];
  const server = spawn(program, args.map(String), { stdio: 'ignore' });
  const stop = () => server.kill('SIGKILL');
  try {
    await vi.waitFor(async () => expect((await fetch(`${origin}/health`)).ok).toBe(true), { timeout: 120_000 });
  } catch (error) {
    stop();
    throw error;
  }
  return { origin, stop };
}
