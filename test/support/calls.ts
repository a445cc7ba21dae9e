import { call } from './model.ts';

export const read = (path, more = {}) => call('read', { path, ...more });
export const edit = (path, old_string, new_string, more = {}) =>
  call('edit', { path, old_string, new_string, ...more });
export const write = (path, content) => call('write', { path, content });
export const shell = (command, more = {}) => call('shell', { command, ...more });
/** A call of a tool that lies behind `find_tool`. */
export const indirect = (name, args = {}) => call('call_tool', { name, arguments: args });
