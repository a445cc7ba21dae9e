// Turns what the model asks for into a skill's files.
import { KnackError } from '../config/errors.ts';
import { proseOf, savedLike } from '../config/saved-text.ts';
import { stringify } from '../config/yaml.ts';
import { isSecretPath } from '../policy/secret-files.ts';
import type { FileDiff } from '../store/events.ts';
import type { SkillFiles } from '../store/skills.ts';
import { replaceText } from '../workspace/replace.ts';
import { toPlain } from '../workspace/text.ts';
import { readFrontmatter, writeSkillText } from './frontmatter.ts';
import { textFile } from './recipe-files.ts';
import {
  MANIFEST_FILE,
  MAX_DESCRIPTION_CHARS,
  type Manifest,
  nameIn,
  SKILL_FILE,
  skillFileIn,
  textIn,
} from './skill.ts';

const MAX_FILE_CHARS = 100_000;
const MAX_FILES = 50;
const SPEC_FIELDS = ['name', 'description', 'license', 'allowed-tools', 'metadata', 'compatibility'];

export interface SkillEdit extends Manifest {
  description?: string;
  body?: string;
  files?: Record<string, string>;
  file?: string;
  old_string?: string;
  new_string?: string;
}

export function assertValidName(name: string): void {
  if (name.length > 64 || !/^[a-z0-9]+(-[a-z0-9]+)*$/.test(name))
    throw new KnackError('invalid', 'A name is up to 64 lower-case letters, digits and single hyphens.');
}

function assertValidFile(name: string, text: string): void {
  const isPlain = name.split('/').every((part) => /^\w[\w.-]{0,99}$/.test(part) && part !== 'node_modules');
  if (!isPlain || name.split('/').length > 4 || isSecretPath(name))
    throw new KnackError('invalid', `"${name}" cannot be a skill's file. Use a relative path such as scripts/run.js.`);
  if (text.length > MAX_FILE_CHARS) throw new KnackError('invalid', `${name} is over 100,000 characters. Shorten it.`);
}

/** The files after the edit. `manifest` is the skill's present one, and `isOwn` says that no person wrote it. */
export function editedFiles(
  name: string,
  before: SkillFiles,
  manifest: Manifest,
  edit: SkillEdit,
  isOwn: boolean,
): SkillFiles {
  const files = new Map(before);
  const skillFile = skillFileIn(before.keys()) ?? SKILL_FILE;
  const put = (given: string, text: string) => {
    const path = skillFileIn([given]) ? skillFile : nameIn(files, given);
    const old = files.get(path);
    assertValidFile(path, text);
    files.set(path, old ? { ...old, bytes: savedLike(old.bytes, toPlain(text)) } : textFile(text));
  };

  for (const [path, text] of Object.entries(edit.files ?? {})) put(path, text);
  if (edit.old_string) {
    const path = edit.file ?? skillFile;
    const text = textIn(files, path);
    if (text === undefined)
      throw new KnackError('not_found', `${name} has no file ${path}. It has: ${[...files.keys()].join(', ')}.`);
    put(path, replaceText(text, toPlain(edit.old_string), toPlain(edit.new_string ?? ''), false).text);
  }
  const { run, checks, requires } = { ...manifest, ...edit };
  if (edit.run || edit.checks || edit.requires)
    put(MANIFEST_FILE, stringify({ run, checks, requires }, { lineWidth: 0 }));

  // Knack's own skills are always written afresh, which keeps them valid by the specification.
  if (isOwn || edit.description || edit.body) {
    const text = textIn(files, skillFile);
    const { fields = {}, body = '' } = text === undefined ? {} : readFrontmatter(text);
    const description = String(edit.description ?? fields.description ?? '')
      .replace(/\s+/g, ' ')
      .trim();
    if (!description || description.length > MAX_DESCRIPTION_CHARS)
      throw new KnackError(
        'invalid',
        'Give a description of at most 1,024 characters that says when to use the skill.',
      );
    const isKept = ([key, value]: [string, unknown]) =>
      !isOwn || (SPEC_FIELDS.includes(key) && typeof value === 'string' && value.length <= 500);
    const kept = Object.fromEntries(Object.entries(fields).filter(isKept));
    put(
      skillFile,
      writeSkillText(
        { ...kept, name: isOwn ? name : (fields.name ?? name), description },
        edit.body || body || description,
      ),
    );
  }
  if (files.size > Math.max(MAX_FILES, before.size))
    throw new KnackError('invalid', `A skill has at most ${MAX_FILES} files.`);
  return files;
}

/** The files that differ, by their path in the skill. A removed file becomes empty. */
export function changedFiles(before: SkillFiles, after: SkillFiles): FileDiff[] {
  const shown = (files: SkillFiles, name: string) => {
    const bytes = files.get(name)?.bytes;
    return bytes && (proseOf(bytes) ?? `[${bytes.length} bytes]\n`);
  };
  return [...new Set([...after.keys(), ...before.keys()])]
    .map((path) => ({ path, before: shown(before, path) ?? null, after: shown(after, path) ?? '' }))
    .filter((diff) => diff.before !== diff.after);
}

/** A file that the model would read, and not run. */
export const isProseFile = (name: string) => /\.(md|mdx|markdown|txt|rst)$/i.test(name);

/** The lines of prose that are new, without the keys of the front matter. */
export function addedProse(before: SkillFiles, after: SkillFiles): string {
  const linesOf = (files: SkillFiles) =>
    [...files].flatMap(([name, { bytes }]) => (isProseFile(name) ? (proseOf(bytes) ?? '').split('\n') : []));
  const known = new Set(linesOf(before));
  return linesOf(after)
    .filter((line) => !known.has(line))
    .map((line) => line.replace(/^(name|description): /, ''))
    .join('\n');
}
