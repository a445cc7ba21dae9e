// Finds the places that a recipe would rewrite.
import { KnackError } from '../config/errors.ts';
import type { Territory } from '../policy/territory.ts';
import type { Place, Recipe } from '../recipes/types.ts';
import type { Shell } from '../shell/shell.ts';
import type { KnownPlace } from '../store/places.ts';
import { statIfExists } from '../workspace/disk.ts';
import { isGenerated, MAX_SOURCE_BYTES, readSource } from '../workspace/sources.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { loadEngine } from './recipe-files.ts';

const FILES_AHEAD = 32;

export interface Site {
  /** A real path. */
  path: string;
  text: string;
  places: Place[];
}

export interface Found {
  sites: Site[];
  /** Look-alike places, the most numerous first. They are numbered from 1 for the user. */
  groups: { label: string; count: number; example: string }[];
  skipped: { path: string; line: number; reason: string }[];
}

export interface SearchParts {
  workspace: Workspace;
  territory: Territory;
  shell: Shell;
}

export const countPlaces = (sites: Site[]) => sites.reduce((sum, { places }) => sum + places.length, 0);

export function knownPlace({ path, text }: Pick<Site, 'path' | 'text'>, { start }: Place): KnownPlace {
  const end = text.indexOf('\n', start);
  return { path, line: text.slice(text.lastIndexOf('\n', start) + 1, end < 0 ? undefined : end).trim() };
}

export const keyOf = ({ path, line }: KnownPlace) => `${path}\0${line}`;

async function candidateFiles(texts: string[] | undefined, paths: string[], parts: SearchParts, signal: AbortSignal) {
  const { workspace, shell, territory } = parts;
  const roots = (paths.length > 0 ? paths : ['.']).map((given) => {
    const target = workspace.target(given);
    if (!statIfExists(target.real)) throw new KnackError('not_found', `${given} does not exist.`);
    const concern = territory.writeConcern(target);
    if (concern) throw new KnackError('invalid', `A recipe does not run there: ${concern}.`);
    return target.real;
  });
  const filter = texts
    ? ['--files-with-matches', '--fixed-strings', ...texts.map((text) => `--regexp=${text.split('\n')[0]}`)]
    : ['--files'];
  const args = [...filter, `--max-filesize=${MAX_SOURCE_BYTES}`, '--glob=!node_modules', '--', ...roots];
  const { output } = await shell.ripgrep(args, workspace.project.workspace, signal);
  return [...new Set(output.split('\0').slice(0, -1))].sort();
}

/** Works on a few items ahead of the one that is asked for. */
async function* inOrder<Item, Result>(items: Item[], work: (item: Item) => Promise<Result>): AsyncGenerator<Result> {
  const started: Promise<Result>[] = [];
  for (const [index, item] of items.entries()) {
    // A cancel and other sessions get their turn now and then.
    if (index % 100 === 99) await new Promise(setImmediate);
    const result = work(item);
    // A failure is thrown when its turn comes, and does not matter if the search ends before that.
    result.catch(() => {});
    started.push(result);
    if (started.length > FILES_AHEAD) yield await (started.shift() as Promise<Result>);
  }
  yield* started;
}

/** `withBuffers` also asks the editor for each file that matches on disk. */
export async function findPlaces(
  recipe: Recipe,
  { paths, spared, withBuffers }: { paths: string[]; spared: KnownPlace[]; withBuffers: boolean },
  parts: SearchParts,
  signal: AbortSignal,
): Promise<Found> {
  const { workspace, territory } = parts;
  const { appliesTo, requiredTexts, rewrite, rewriteInBackground } = await loadEngine();
  const sparedKeys = new Set(spared.map(keyOf));
  const found: Found = { sites: [], groups: [], skipped: [] };
  const search = async (path: string) => {
    const onDisk = appliesTo(recipe, path) ? readSource(path) : undefined;
    if (onDisk === undefined || isGenerated(path, workspace.project.workspace, onDisk)) return undefined;
    return { path, onDisk, result: await rewriteInBackground(recipe, path, onDisk) };
  };
  for await (const file of inOrder(await candidateFiles(requiredTexts(recipe), paths, parts, signal), search)) {
    signal.throwIfAborted();
    if (!file) continue;
    const { path, onDisk } = file;
    let text = onDisk;
    let result = file.result;
    if (result.places.length + result.skipped.length === 0 || territory.writeConcern({ path, real: path })) continue;
    const shown = withBuffers ? (await workspace.snapshot(workspace.targetAt(path), signal)).text : onDisk;
    if (shown !== null && shown !== text) {
      text = shown;
      result = rewrite(recipe, path, shown);
    }
    const places = result.places.filter((place) => !sparedKeys.has(keyOf(knownPlace({ path, text }, place))));
    if (places.length > 0) found.sites.push({ path, text, places });
    found.skipped.push(...result.skipped.map((each) => ({ ...each, path: workspace.displayReal(path) })));
  }
  return { ...found, groups: groupsOf(found.sites, workspace) };
}

function groupsOf(sites: Site[], workspace: Workspace): Found['groups'] {
  const groups = new Map<string, Found['groups'][number]>();
  for (const { path, places } of sites) {
    for (const { group: label, line } of places) {
      const group = groups.get(label) ?? { label, count: 0, example: `${workspace.displayReal(path)}:${line}` };
      groups.set(label, { ...group, count: group.count + 1 });
    }
  }
  return [...groups.values()].sort((a, b) => b.count - a.count);
}

/** The sites with only those places that pass the test. */
export function sitesWith(sites: Site[], test: (place: Place, site: Site) => boolean): Site[] {
  return sites
    .map((site) => ({ ...site, places: site.places.filter((place) => test(place, site)) }))
    .filter(({ places }) => places.length > 0);
}
