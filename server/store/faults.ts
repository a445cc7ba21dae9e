// What the errors of SQLite and of the disk mean for the user.
import { dirname } from 'node:path';
import { codeOf, KnackError, messageOf } from '../config/errors.ts';

/** A type of its own, so that it is never taken for a failure of the work that was being stored. */
export class StorageFault extends KnackError {
  constructor(message: string) {
    super('failed', message);
  }

  /** Background work logs what it catches, and a stack would pass this off as a bug. */
  [Symbol.for('nodejs.util.inspect.custom')](): string {
    return `knack: ${this.message}`;
  }
}

/** Damage that SQLite does not report as an error. */
export class Damage extends Error {}

const hasCode = (error: unknown, codes: RegExp) => codes.test(codeOf(error) ?? '');

/** A short read is what SQLite reports when the file ends within a long value. */
export const isDamage = (error: unknown) =>
  error instanceof Damage || hasCode(error, /^SQLITE_(CORRUPT|NOTADB|IOERR_SHORT_READ)/);
export const isReadOnly = (error: unknown) => hasCode(error, /^(SQLITE_(READONLY|CANTOPEN|PERM)|EROFS|EACCES|EPERM)/);

/** The error with its cause and remedy, if the disk is to blame. Any other error is returned as it is. */
export function explainFault(path: string, error: unknown): unknown {
  const cannotWrite = (why: string) => new StorageFault(`Cannot write ${path}: ${why}`);
  if (hasCode(error, /^(SQLITE_FULL|SQLITE_IOERR_SHMSIZE|ENOSPC|EDQUOT)/))
    return cannotWrite('the disk is full. Free some space, and try again. What was stored before is safe.');
  if (hasCode(error, /^SQLITE_IOERR/))
    return cannotWrite(`${codeOf(error)}. Check that the disk is sound, local and within its quota, and try again.`);
  if (hasCode(error, /^SQLITE_BUSY/)) return cannotWrite('another process holds it. Wait for that one, or close it.');
  if (isReadOnly(error)) {
    const remedy = `Make ${dirname(path)} and its files writable, or set KNACK_HOME to a folder that is.`;
    return cannotWrite(`it is read-only, or cannot be made (${codeOf(error)}). ${remedy}`);
  }
  return error;
}

export function explainOpening(path: string, error: unknown): KnackError {
  const fault = explainFault(path, error);
  if (fault instanceof KnackError) return fault;
  return new StorageFault(`Cannot open ${path}: ${messageOf(error).replace(/\.$/, '')}. ${remedyFor(error)}`);
}

function remedyFor(error: unknown): string {
  if (codeOf(error) === 'ERR_DLOPEN_FAILED' || messageOf(error).includes('better_sqlite3.node'))
    return 'Run `npm rebuild better-sqlite3` in the folder where Knack is installed, with the Node that runs Knack.';
  if (hasCode(error, /^EBUSY/)) return 'Another process holds it. Wait for that one, or close it.';
  return 'Make that folder writable, or set KNACK_HOME to one that is.';
}
