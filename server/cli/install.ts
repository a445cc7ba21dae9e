import { existsSync } from 'node:fs';
import { KnackError } from '../config/errors.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { type Offer, openSource, withDependencies } from '../skills/install.ts';
import type { SkillKit } from '../skills/kit.ts';
import type { Shelf } from '../skills/skill.ts';
import { Git } from '../workspace/git.ts';
import { atWorkbench } from './bench.ts';
import { isInteractive, stderr, stdout } from './terminal.ts';

const INSTALLED = 'Installed';
const FILES_SHOWN = 20;

function describe({ skill, files, findings, leftOut }: Offer): string {
  const names = [...files].map(([name, { executable }]) => name + (executable ? '*' : ''));
  const { run, checks = [] } = skill.manifest;
  return [
    `${skill.name}: ${skill.description}`,
    `  Files: ${names.slice(0, FILES_SHOWN).join(', ')}${names.length > FILES_SHOWN ? ` and ${names.length - FILES_SHOWN} more` : ''}`,
    ...[run ?? [], checks].flat().map((command) => `  Runs: ${command}`),
    ...(leftOut.length > 0
      ? [`  Left out, as secret, linked or too large: ${leftOut.slice(0, FILES_SHOWN).join(', ')}`]
      : []),
    ...(findings.length > 0
      ? findings.map((finding) => `  Scan: ${finding}`)
      : ['  Scan: no injected order or secret found']),
  ].join('\n');
}

/** The version that an install may replace: an earlier install that nobody has changed. */
function replaceable({ library, curator }: SkillKit, name: string, shelf: Shelf): string | undefined {
  const { folder } = curator.placeFor(name, shelf);
  const winner = library.catalogue.get(name);
  const existing = winner && [winner, ...library.hiddenBy(winner)].find((skill) => skill.shelf === shelf);
  const taken = existing?.folder ?? (existsSync(folder) ? folder : undefined);
  if (taken && (taken !== folder || !existing || library.store.versions(folder).at(-1)?.reason !== INSTALLED))
    throw new KnackError('invalid', `Nothing was installed: ${taken} holds your own ${name}. Move it away first.`);
  return existing?.hash;
}

export function install(
  runtime: Runtime,
  given: string,
  flags: { skill?: string[]; project?: boolean; yes?: boolean; json?: boolean },
): Promise<void> {
  return atWorkbench(runtime, 'knack skills install', async ({ skills, shell, secrets, workspace }, caller) => {
    const git = Git.find(await shell.environment(), workspace.project.repository);
    const { origin, offers, problems } = await openSource(given, git, secrets);
    const names = flags.skill ?? offers.map(({ skill }) => skill.name);
    const chosen = withDependencies(offers, names);
    const out = flags.json ? stderr : stdout;
    out.line(`From ${origin}`);
    for (const offer of chosen) out.line(describe(offer));
    for (const problem of problems) out.line(`Not a valid skill: ${problem}`);

    const missing = names.find((name) => !chosen.some(({ skill }) => skill.name === name));
    if (missing || chosen.length === 0)
      throw new KnackError(
        'not_found',
        `${origin} holds no skill${missing ? ` called ${missing}` : ''}. A skill is a folder with a SKILL.md.`,
      );
    const flagged = chosen.filter(({ findings }) => findings.length > 0).map(({ skill }) => skill.name);
    if (flagged.length > 0)
      throw new KnackError(
        'invalid',
        `Nothing was installed: the scan flags ${flagged.join(', ')}. Pick others with --skill, or read it and copy it by hand.`,
      );
    const shelf = flags.project ? 'project' : 'home';
    skills.library.refresh();
    const plans = chosen.map((offer) => ({ ...offer, basedOn: replaceable(skills, offer.skill.name, shelf) }));
    if (!flags.yes && !isInteractive())
      throw new KnackError('failed', 'Nothing was installed: nobody is there to approve it. Add --yes.');
    if (!flags.yes && !(await (await import('./questions.ts')).confirm('Install?'))) return;

    const installed: string[] = [];
    for (const { skill, files, basedOn } of plans) {
      const place = skills.curator.placeFor(skill.name, shelf);
      try {
        if (basedOn !== skill.hash)
          await skills.curator.propose(
            { ...place, files, basedOn, author: 'person', reason: INSTALLED, origin },
            caller,
          );
        out.line(
          basedOn === skill.hash ? `${skill.name} is up to date.` : `Installed ${skill.name} in ${place.folder}.`,
        );
        installed.push(skill.name);
      } catch (error) {
        if (!(error instanceof KnackError)) throw error;
        stderr.line(error.message, 'red');
      }
    }
    if (flags.json) stdout.json({ origin, installed });
    if (installed.length < plans.length)
      throw new KnackError(
        'failed',
        `${plans.length - installed.length} of ${plans.length} skills were not installed.`,
      );
  });
}
