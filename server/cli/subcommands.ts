import type { Command } from 'commander';

/** Gives a function that adds a subcommand to `parent`. Each takes `--json`. */
export function subcommandsOf(parent: Command, jsonHelp: string) {
  return (usage: string, description: string, isDefault = false) =>
    parent.command(usage, { isDefault }).description(description).option('--json', jsonHelp);
}
