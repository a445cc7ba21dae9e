import JSON5 from 'json5';
import { KnackError } from '../config/errors.ts';
import { isRecord } from '../config/validate.ts';
import { parse, stringify } from '../config/yaml.ts';

const MAX_HEADER_CHARS = 32_000;

export type Fields = Record<string, unknown>;

function attempt(read: () => unknown): unknown {
  try {
    return read();
  } catch {
    return undefined;
  }
}

const asYaml = (text: string) => attempt(() => parse(text, { logLevel: 'error' }));

function blocksOf(header: string): { key: string; rest: string; block: string }[] {
  return header.split(/\n(?=[\w-]+[ \t]*:)/).flatMap((block) => {
    const [, key, rest = ''] = block.match(/^([\w-]+)[ \t]*:(.*)$/s) ?? [];
    return key ? { key, rest, block } : [];
  });
}

/** Reads each key by itself, so that one bad value costs nothing else. What is not YAML is plain text. */
function readLeniently(header: string): Fields {
  return Object.fromEntries(
    blocksOf(header).map(({ key, rest, block }) => {
      const strict = asYaml(block);
      return [key, isRecord(strict) ? strict[key] : rest.replace(/\s+/g, ' ').trim()];
    }),
  );
}

/** Splits the plain text of a SKILL.md. */
export function readFrontmatter(text: string): { fields: Fields; body: string } {
  const [whole, header = ''] = text.match(/\s*---[ \t]*\n(.*?)^---[ \t]*(?:\n|(?![\s\S]))/msy) ?? [];
  if (!whole)
    throw new KnackError(
      'invalid',
      'It has no front matter. Start it with name and description between two --- lines.',
    );
  if (header.length > MAX_HEADER_CHARS)
    throw new KnackError('invalid', 'Its front matter is over 32,000 characters. Move the long parts below it.');
  const strict = asYaml(header);
  const entries = Object.entries(isRecord(strict) ? strict : readLeniently(header));
  const fields = Object.fromEntries(entries.map(([key, value]) => [key.toLowerCase(), value]));
  // OpenClaw's metadata is JSON5, which YAML rejects or misreads.
  const inline = blocksOf(header).find(({ key }) => key === 'metadata')?.rest;
  const metadata = attempt(() => JSON5.parse(inline ?? '')) ?? fields.metadata;
  return { fields: metadata === undefined ? fields : { ...fields, metadata }, body: text.slice(whole.length).trim() };
}

/** The reference validator ends the front matter at the first three hyphens, wherever they stand. */
export function writeSkillText(fields: Fields, body: string): string {
  return `---\n${stringify(fields, { lineWidth: 0 }).replace(/-{3,}/g, '—')}---\n\n${body.trim()}\n`;
}
