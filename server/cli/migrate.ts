import { sep } from 'node:path';
import { findPeerHome, PEER_TITLES, PEERS, type Peer } from '../config/peers.ts';
import { type MigrationOptions, planMigration } from '../migrate/migration.ts';
import type { Item, Plan } from '../migrate/plan.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { isInteractive, stderr, stdout } from './terminal.ts';

interface MigrateFlags extends MigrationOptions {
  yes?: boolean;
  dryRun?: boolean;
  json?: boolean;
}

const confirm = async (message: string) => (await import('./questions.ts')).confirm(message);
const having = ({ items }: Plan, status: Item['status']) => items.filter((item) => item.status === status);

/** Items that share a reason share a line, so that a long history or a stock library hides nothing else. */
function printSection(plan: Plan, heading: string, status: Item['status']): void {
  const groups = new Map<string, Item[]>();
  for (const item of having(plan, status)) {
    const key = [item.kind, item.reason, item.kind === 'memory' && !item.reason && item.name].join();
    const group = groups.get(key) ?? [];
    group.push(item);
    groups.set(key, group);
  }
  if (groups.size > 0) stdout.line(`\n${heading}`, 'bold');
  for (const group of groups.values()) {
    const { kind = '', reason } = group[0] ?? {};
    const isCounted = status === 'planned' && (kind === 'session' || (kind === 'memory' && group.length > 3));
    const names = group.map(({ name }) => name.replace(plan.source + sep, '')).join(', ');
    stdout.line(`  ${kind.padEnd(9)}${isCounted ? `${group.length} in all` : names}${reason ? ` (${reason})` : ''}`);
  }
}

function printPreview(plan: Plan): void {
  stdout.line(`From ${PEER_TITLES[plan.peer]} in ${plan.source}, to ${plan.runtime.home.root}`);
  printSection(plan, 'To bring over', 'planned');
  printSection(plan, 'Left behind', 'left');
  const present = having(plan, 'present').length;
  stdout.line(present > 0 ? `\nAlready brought, or here already: ${present}.` : '');
}

export async function migrate(runtime: Runtime, peer: Peer, flags: MigrateFlags): Promise<Plan> {
  const plan = await planMigration(runtime, peer, flags);
  const reportFailures = (items: Item[]) => {
    for (const { name, reason } of items) stderr.line(`Cannot bring ${name}: ${reason}`, 'red');
  };
  const unreadable = having(plan, 'failed');
  if (!flags.json) printPreview(plan);
  reportFailures(unreadable);
  const mayAsk = !flags.json && !plan.isEmpty && isInteractive();
  const applied = !flags.dryRun && Boolean(flags.yes || (mayAsk && (await confirm('Bring these over?'))));
  if (applied) await plan.apply();
  reportFailures(having(plan, 'failed').filter((item) => !unreadable.includes(item)));

  if (flags.json) stdout.json({ program: peer, source: plan.source, applied, items: plan.items });
  else if (plan.isEmpty) stdout.line('There is nothing new to bring over.');
  else if (applied)
    stdout.line(`Brought over ${having(plan, 'imported').length}. \`knack doctor\` checks the result.`, 'green');
  else
    stdout.line(
      `Nothing was changed. To bring these over, run this command with --yes${flags.dryRun ? ' in place of --dry-run' : ''}.`,
    );
  return plan;
}

/** Setup's offer, for each home that it sees. Without `mayAsk`, it only names the command. */
export async function offerMigration(runtime: Runtime, mayAsk: boolean): Promise<void> {
  for (const peer of PEERS) {
    const folder = findPeerHome(peer, runtime.env);
    if (!folder) continue;
    const found = `Found ${PEER_TITLES[peer]} in ${folder}.`;
    if (!mayAsk) stdout.line(`${found} \`knack migrate ${peer}\` brings over its memory, skills and settings.`);
    else if (await confirm(`${found} See what Knack can bring over?`))
      await migrate(runtime, peer, { keys: await confirm('Include its API keys?') });
  }
}
