// The slash commands that show a setting of the session, or change it.
import { EFFORTS, MODES } from '../../config/schema.ts';
import { effortFor } from '../../models/model-names.ts';
import { describeGrant } from '../../policy/grants.ts';
import { MODE_INFO } from '../../policy/modes.ts';
import { codeSpan } from '../markdown.ts';
import type { OpenSession } from '../open-session.ts';

export function chooseMode(session: OpenSession, argument: string): string {
  const mode = MODES.find((each) => each === argument.toLowerCase());
  if (mode) {
    session.setMode(mode);
    return `Mode: ${mode}. ${MODE_INFO[mode].description}.`;
  }
  const list = MODES.map(
    (each) => `- \`${each}\`${each === session.mode ? ' (current)' : ''}: ${MODE_INFO[each].description}`,
  );
  return [...(argument ? [`There is no mode ${codeSpan(argument)}. Choose one of:`] : []), ...list].join('\n');
}

export function chooseEffort({ log, settings, route }: OpenSession, argument: string): string {
  const effort = EFFORTS.find((each) => each === argument.toLowerCase());
  if (effort) {
    log.append({ type: 'effort', effort });
    return `Effort: ${effort}.`;
  }
  const current = effortFor(settings, route, log.state.effort);
  const list = EFFORTS.map((each) => `- \`${each}\`${each === current ? ' (current)' : ''}`);
  return [
    argument ? `There is no effort ${codeSpan(argument)}. Choose one of:` : 'How hard the model thinks:',
    ...list,
  ].join('\n');
}

export function reviewGrants({ runtime, project, settings }: OpenSession, argument: string): string {
  const { grants } = runtime.store;
  const current = grants.list(project.key);
  if (argument) {
    const which = argument.match(/^revoke\s+(all|\d+)$/i)?.[1]?.toLowerCase();
    const revoked = current.filter((_, index) => which === 'all' || index + 1 === Number(which));
    if (revoked.length === 0)
      return 'Nothing was revoked. Send `/permissions` for the numbers, then `/permissions revoke NUMBER`.';
    for (const grant of revoked) grants.remove(project.key, grant);
    return `Revoked: ${revoked.map((grant) => codeSpan(describeGrant(grant))).join(', ')}.`;
  }
  const lines = [
    ...current.map(
      (grant, index) => `${index + 1}. ${codeSpan(grant.kind === 'command' ? grant.pattern : describeGrant(grant))}`,
    ),
    ...settings.config.permissions.allow.map(
      (prefix) => `- ${codeSpan(`"${prefix} …"`)}, from permissions.allow in config.yaml`,
    ),
  ];
  return lines.length > 0
    ? ['Always allowed in this project:', ...lines].join('\n')
    : 'Nothing is always allowed in this project.';
}
