import { exitWithEditor, reserveStdout } from '../../protocol/stdio.ts';

/** Serves ACP on standard input and output. */
export async function serveAcp(): Promise<void> {
  const writeFrame = reserveStdout();
  const { AcpServer } = await import('./server.ts');
  const server = new AcpServer(process.stdin, writeFrame, process.env);
  exitWithEditor(() => server.shutDown().finally(() => new Promise<void>((flushed) => writeFrame('', flushed))));
}
