import picomatch from 'picomatch';

export interface CursorRule {
  body: string;
  always: boolean;
  description: string;
  globs: string[];
}

/** Cursor's front matter is not YAML: it writes `globs: *.ts,*.tsx` unquoted. */
export function parseCursorRule(text: string): CursorRule {
  const [whole, header] = text.match(/^\s*---[ \t]*\n([\s\S]*?)\n?---[ \t]*(?:\n|$)/) ?? [];
  if (!whole) return { body: text, always: true, description: '', globs: [] };
  const value = (key: string) => header?.match(new RegExp(`^${key}:(.*(?:\\n\\s*- .*)*)`, 'im'))?.[1]?.trim() ?? '';
  const list = value('globs').replace(/^\[(.*)\]$/, '$1');
  const globs = (list.match(/(?:\{[^}]*\}|[^,\n])+/g) ?? []).map((glob) =>
    glob.replace(/^\s*(- )?["']?|["']?\s*$/g, ''),
  );
  return {
    body: text.slice(whole.length),
    always: /^["']?true/i.test(value('alwaysApply')),
    description: value('description'),
    globs: globs.filter((glob) => glob && glob.length < 200),
  };
}

/** Paths are relative to the folder that holds `.cursor`. A glob without a slash matches at any depth. */
export function matchesAny(globs: string[], paths: string[]): boolean {
  const anywhere = globs.map((glob) => (glob.includes('/') ? glob : `**/${glob}`));
  return globs.length > 0 && paths.some((path) => picomatch.isMatch(path, anywhere, { dot: true, noextglob: true }));
}
