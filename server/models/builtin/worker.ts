// The process that holds the model. llama.cpp may print, crash or run out of memory here, and Knack lives on.
import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { pathToFileURL } from 'node:url';
import { messageOf } from '../../config/errors.ts';
import { generate } from './generate.ts';
import type { Chat, LlamaModule } from './llama.ts';
import type { FromWorker, Load, ToWorker } from './messages.ts';
import { DEFAULT_WINDOW } from './provider.ts';

const SMALLEST_WINDOW = 4096;

/** The first line break ends whatever native code has printed. */
const send = (message: FromWorker) => void process.stdout.write(`\n${JSON.stringify(message)}\n`);

async function load({ engine, modelPath, contextWindow }: Load): Promise<Chat> {
  const entry = createRequire(join(engine, 'package.json')).resolve('node-llama-cpp');
  // The second argument keeps the build from making this a `require`, which cannot load the engine.
  const { getLlama, LlamaChat, resolveChatWrapper }: LlamaModule = await import(pathToFileURL(entry).href, {});
  const llama = await getLlama({ build: 'never', skipDownload: true, progressLogs: false, logLevel: 'error' });
  send({ type: 'engine_started' });
  // The library takes at least four threads, and threads that wait for a core slow llama.cpp many times over.
  llama.maxThreads = Math.min(llama.cpuMathCores, availableParallelism());
  const wanted = contextWindow ?? DEFAULT_WINDOW;
  const model = await llama.loadModel({ modelPath, gpuLayers: { fitContext: { contextSize: wanted } } });
  const max = Math.min(wanted, model.trainContextSize);
  const context = await model.createContext({ contextSize: { min: Math.min(SMALLEST_WINDOW, max), max } });
  const contextSequence = context.getSequence();
  // Dropping old thoughts would change the prompt, and each message would have the whole last turn read again.
  const chatWrapper = resolveChatWrapper(model, { customWrapperSettings: { qwen: { keepOnlyLastThought: false } } });
  send({ type: 'loaded', window: contextSequence.contextSize });
  return new LlamaChat({ contextSequence, chatWrapper });
}

let loading: Promise<Chat> | undefined;
let running = new AbortController();

createInterface(process.stdin)
  .on('close', () => process.exit())
  .on('line', (line) => {
    const message: ToWorker = JSON.parse(line);
    if (message.type === 'cancel') return running.abort();
    running = new AbortController();
    const { signal } = running;
    loading ??= load(JSON.parse(process.argv[2] ?? ''));
    loading
      .then((chat) => generate(chat, message.request, send, signal))
      .then(send, (error: unknown) => send({ type: 'failed', message: messageOf(error) }));
  });
