// What a server on standard input and output needs of its process.

/** Call it before anything else loads. From then on, whatever a dependency prints goes to stderr. */
export function reserveStdout(): (frame: string | Uint8Array, onWritten?: () => void) => void {
  const { stdout } = process;
  const write = stdout.write.bind(stdout);
  process.stdout.write = process.stderr.write.bind(process.stderr);
  process.stderr.on('error', () => {});
  // A bug in one session or file must not end the work on the others.
  process.on('uncaughtException', (error) => console.error(error));
  return (frame, onWritten) => {
    // Frames that are made without a pause go out together, since each write wakes the editor. A request to the model
    // that is made with them goes first.
    if (!stdout.writableCorked) {
      stdout.cork();
      setImmediate(() => stdout.uncork());
    }
    write(frame, onWritten);
  };
}

/** Exits when the editor leaves, once `finish` has written what is left. */
export function exitWithEditor(finish: () => Promise<unknown>): void {
  const stop = () => void finish().finally(() => process.exit(0));
  process.stdin.on('end', stop).on('error', stop);
  process.stdout.on('error', () => process.exit(0));
  for (const signal of ['SIGTERM', 'SIGHUP', 'SIGINT']) process.once(signal, stop);
}
