import { readdirSync } from 'node:fs';
import { isMissing } from './errors.ts';

/** Sorted. A folder that does not exist has none. */
export function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder).sort();
  } catch (error) {
    if (isMissing(error)) return [];
    throw error;
  }
}

/** For a search that passes over the folders that it may not read. */
export function visibleNamesIn(folder: string): string[] {
  try {
    return namesIn(folder);
  } catch {
    return [];
  }
}
