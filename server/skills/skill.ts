import * as z from 'zod/mini';
import { KnackError } from '../config/errors.ts';
import { nameAmong, proseOf } from '../config/saved-text.ts';
import { isRecord, validate } from '../config/validate.ts';
import { parse } from '../config/yaml.ts';
import { hashOfFiles, type SkillFiles } from '../store/skills.ts';
import { type Fields, readFrontmatter } from './frontmatter.ts';

export const SKILL_FILE = 'SKILL.md';
export const MANIFEST_FILE = 'knack.yaml';
export const RULE_FILE = 'recipe/rule.yml';
export const EXAMPLES_FILE = 'recipe/examples.yml';
export const MAX_DESCRIPTION_CHARS = 1024;

const line = z.string().check(z.trim(), z.minLength(1), z.maxLength(2000));
const lines = z.array(line).check(z.maxLength(20));
export const manifestShape = {
  run: z.optional(line),
  checks: z.optional(lines),
  requires: z.optional(
    z.strictObject({ skills: z.optional(lines), files: z.optional(lines), commands: z.optional(lines) }),
  ),
};
const manifestSchema = z.strictObject(manifestShape);
export type Manifest = z.infer<typeof manifestSchema>;

/** `claude` is the workspace's `.claude/skills`, and `project` is the private folder in the home. */
export type Shelf = 'workspace' | 'claude' | 'project' | 'home';

export interface Skill {
  name: string;
  description: string;
  kind: 'guide' | 'recipe';
  body: string;
  fields: Fields;
  manifest: Manifest;
  shelf: Shelf;
  /** A real path. */
  folder: string;
  hash: string;
  warnings: string[];
  /** Where a link in the workspace leads, if that is outside the repository. */
  outsideLink?: string;
}

export const isShared = ({ shelf }: Pick<Skill, 'shelf'>) => shelf === 'workspace' || shelf === 'claude';
export const dependenciesOf = ({ manifest }: Skill) => manifest.requires?.skills ?? [];
export const skillFileIn = (names: Iterable<string>) => nameAmong(names, SKILL_FILE);

/** The name under which a skill holds this file, or would. */
export const nameIn = (files: SkillFiles, name: string) => nameAmong(files.keys(), name) ?? name;

/** Undefined if the skill has no such file. Throws if it is not text. */
export function textIn(files: SkillFiles, name: string): string | undefined {
  const file = files.get(nameIn(files, name));
  const text = file && proseOf(file.bytes);
  if (file && text === undefined) throw new KnackError('invalid', `${name} is not UTF-8 text. Save it as UTF-8.`);
  return text;
}

/** A name that can be typed after a slash. */
export function tidyName(name: string): string {
  return name
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[^\p{L}\p{N}._-]+/gu, '-')
    .replace(/^[._-]+|-+$/g, '')
    .slice(0, 64);
}

export function parseYamlFile<T>(schema: z.ZodMiniType<T>, text: string, name: string): T {
  let value: unknown;
  try {
    value = parse(text, { logLevel: 'error' });
  } catch (error) {
    if (error instanceof KnackError) throw new KnackError('invalid', `Cannot read ${name}: ${error.message}.`);
    throw new KnackError('invalid', `${name} is not valid YAML: ${String(error).split('\n')[0]}`);
  }
  return validate(schema, value ?? {}, (problems) => `${name}: ${problems}. Correct or remove that key.`);
}

export const readManifest = (files: SkillFiles) =>
  parseYamlFile(manifestSchema, textIn(files, MANIFEST_FILE) ?? '', MANIFEST_FILE);

/** YAML reads `description: [beta] x` or `description: {a: b}` as something other than the text that was meant. */
function asWritten(value: unknown): string {
  if (Array.isArray(value)) return value.join(', ');
  return isRecord(value) ? Object.entries(value).flat().join(': ') : String(value ?? '');
}

const asText = (value: unknown) => asWritten(value).replace(/\s+/g, ' ').trim();

/** Throws the reason if the files make no skill. */
export function parseSkill(files: SkillFiles, place: Pick<Skill, 'shelf' | 'folder'>, folderName: string): Skill {
  const fileName = skillFileIn(files.keys());
  const text = fileName && textIn(files, fileName);
  if (text === undefined)
    throw new KnackError(
      'invalid',
      'Its SKILL.md is over 1 MiB, is not a regular file, or is a link that leads nowhere. Shorten or replace it.',
    );
  const { fields, body } = readFrontmatter(text);
  const description = asText(fields.description);
  if (!description) throw new KnackError('invalid', 'It has no description. Add one that says when to use it.');
  const name = tidyName(asText(fields.name)) || tidyName(folderName);
  if (!name) throw new KnackError('invalid', 'It has no name. Add one of letters, digits and hyphens.');
  const warnings = [
    fileName !== SKILL_FILE && `Its file is called ${fileName}; other tools look for SKILL.md.`,
    name !== folderName && `Its name differs from its folder's, ${folderName}.`,
    description.length > MAX_DESCRIPTION_CHARS && 'Its description is over 1,024 characters, and is cut there.',
  ];
  return {
    ...place,
    name,
    description: description.slice(0, MAX_DESCRIPTION_CHARS),
    kind: files.has(nameIn(files, RULE_FILE)) ? 'recipe' : 'guide',
    body,
    fields,
    manifest: readManifest(files),
    hash: hashOfFiles(files),
    warnings: warnings.filter((warning) => warning !== false),
  };
}
