// Preloaded into Knack, it traces each effect on the world, and sends its own process SIGKILL right after a chosen one.
// A kill by the clock almost never falls between two writes that are microseconds apart.
const { ChildProcess } = require('node:child_process');
const fs = require('node:fs');

const { trace, kind: fatalKind, count: fatalCount } = JSON.parse(process.env.TRIPWIRE);
const { writeSync } = fs;
const traceFile = fs.openSync(trace, 'a');
let count = 0;

function after(owner, method, kind, describe = () => '') {
  const original = owner[method];
  owner[method] = function (...args) {
    const result = original.apply(this, args);
    const detail = describe.call(this, ...args);
    if (detail === false) return result;
    writeSync(traceFile, `${kind} ${detail}\n`);
    if (kind === fatalKind && ++count === fatalCount) process.kill(process.pid, 'SIGKILL');
    return result;
  };
}

for (const verb of ['write', 'writeFile', 'copyFile', 'rename', 'rm', 'rmdir', 'unlink', 'mkdtemp'])
  after(fs, `${verb}Sync`, 'file');
for (const verb of ['fsync', 'rename']) after(fs, verb, 'file');
after(fs, 'openSync', 'file', (_path, flags) => /[wa]/.test(flags) && '');
after(process.stdout, 'write', 'output');
after(ChildProcess.prototype, 'spawn', 'process', function () {
  return this.pid;
});

const { dlopen } = process;
process.dlopen = (addon, ...rest) => {
  dlopen(addon, ...rest);
  const { Statement, Database } = addon.exports;
  if (!Statement) return;
  after(Statement.prototype, 'run', 'database');
  after(Database.prototype, 'exec', 'database');
};
