import type { LineSink } from '../../protocol/framing.ts';
import { exitWithEditor, reserveStdout } from '../../protocol/stdio.ts';

/** Serves ACP on standard input and output. */
export async function serveAcp(): Promise<void> {
  const writeFrame = reserveStdout();
  const { AcpServer } = await import('./server.ts');
  const writeLine: LineSink = (line, isAwaited) => {
    writeFrame(line);
    if (isAwaited) process.stdout.uncork();
  };
  const server = new AcpServer(process.stdin, writeLine, process.env);
  exitWithEditor(() => server.shutDown().finally(() => new Promise<void>((flushed) => writeFrame('', flushed))));
}
