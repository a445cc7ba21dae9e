// Skills as the model reads them.
import { KnackError } from '../config/errors.ts';
import { proseOf } from '../config/saved-text.ts';
import { isUsable, type Library, type Status } from './library.ts';
import { flagOf } from './requirements.ts';
import { MANIFEST_FILE, type Skill, skillFileIn } from './skill.ts';

const MAX_CHARS = 50_000;
const FILES_LISTED = 30;

const clip = (text: string) =>
  text.length > MAX_CHARS ? `${text.slice(0, MAX_CHARS)}\n[Cut. Read the file for the rest.]` : text;

/** Whether the model may find the skill by itself. */
export function isFindable(library: Library, skill: Skill): boolean {
  const { isArchived, expiresAt } = library.standingOf(skill);
  return !isArchived && !expiresAt && !flagOf(skill, 'disable-model-invocation', false);
}

export function oneLine({ name, description, kind, manifest }: Skill): string {
  if (kind === 'recipe') return `- ${name} (a rewrite to apply): ${description}`;
  return manifest.run ? `- ${name} (a script to apply): ${description}` : `- ${name}: ${description}`;
}

export function assertUsable({ name }: Skill, status: Status): void {
  if (!isUsable(status))
    throw new KnackError('failed', `The skill ${name} is ${status.state}${status.reason ? `: ${status.reason}` : '.'}`);
}

export function presentSkill(library: Library, skill: Skill): string {
  const { name, folder, body, manifest } = skill;
  const others = [...library.filesOf(skill).keys()].filter(
    (file) => !skillFileIn([file]) && file.toLowerCase() !== MANIFEST_FILE,
  );
  const facts = [
    others.length > 0 && `Its files, in ${folder}: ${others.slice(0, FILES_LISTED).join(', ')}`,
    manifest.run && `Applying it runs \`${manifest.run}\` with your args.`,
    manifest.checks?.length && `Its checks: ${manifest.checks.join('; ')}`,
    manifest.requires?.skills?.length && `It builds on the skills: ${manifest.requires.skills.join(', ')}`,
  ];
  const text = clip(body.replaceAll('{baseDir}', () => folder));
  return [`<skill name="${name}">`, text, '</skill>', ...facts.filter(Boolean)].join('\n');
}

export function presentFile(library: Library, skill: Skill, name: string): string {
  const files = library.filesOf(skill);
  const bytes = files.get(name)?.bytes;
  if (!bytes)
    throw new KnackError(
      'not_found',
      `${skill.name} has no file ${name}. It has: ${[...files.keys()].slice(0, FILES_LISTED).join(', ')}.`,
    );
  return clip(proseOf(bytes) ?? `[${name} is not text]`);
}
