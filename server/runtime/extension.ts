import type { Tool } from '../agent/tool.ts';
import type { SlashCommand } from './commands/table.ts';
import type { OpenSession } from './open-session.ts';

/** What a higher layer adds to the sessions that a person steers. The front door hands it to the runtime. */
export interface Extension {
  commands: SlashCommand[];
  /** They go behind `find_tool`. */
  tools(session: OpenSession): Promise<Tool[]>;
}
