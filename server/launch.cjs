#!/usr/bin/env node
// The `knack` command. It loads the chunks of the build itself, so that those an editor waits for come with bytecode
// for this very Node: compiling them would take a third of the wait.
const { existsSync, readFileSync } = require('node:fs');
const Module = require('node:module');
const { sep } = require('node:path');
const { Script } = require('node:vm');

const bytecodeName = (chunk) => `${chunk}.${process.version}-${process.platform}-${process.arch}.v8`;

const compile = (code, filename, cachedData) =>
  new Script(`(function (exports, require, module, __filename, __dirname) {${code}\n})`, { filename, cachedData });

function load(request) {
  if (!/^\.\/.*\.cjs$/.test(request)) return require(request);
  const path = __dirname + sep + request.slice('./'.length);
  if (!require.cache[path]) {
    const bytecode = existsSync(bytecodeName(path)) ? readFileSync(bytecodeName(path)) : undefined;
    const run = compile(readFileSync(path, 'utf8'), path, bytecode).runInThisContext();
    const chunk = Object.assign(new Module(path), { filename: path, loaded: true });
    require.cache[path] = chunk;
    try {
      run(chunk.exports, load, chunk, path, __dirname);
    } catch (error) {
      delete require.cache[path];
      throw error;
    }
  }
  return require.cache[path].exports;
}

if (require.main === module) load('./main.cjs');
else module.exports = { bytecodeName, compile };
