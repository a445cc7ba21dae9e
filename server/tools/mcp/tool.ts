import type { Progress } from '@modelcontextprotocol/sdk/types.js';
import { assertNoMarker } from '../../agent/masked-input.ts';
import { conform, type ToolContext } from '../../agent/tool.ts';
import { KnackError } from '../../config/errors.ts';
import { isRecord } from '../../config/validate.ts';
import { disarmed } from '../../policy/untrusted.ts';
import { GRANTED, isGranted, type Rules, type Verdict } from '../../policy/verdict.ts';
import type { ToolResult } from '../../store/events.ts';
import type { Grant } from '../../store/grants.ts';
import type { RareTool } from '../find-tool.ts';
import type { Operation } from './operations.ts';
import { matches } from './plan.ts';
import { forModel } from './results.ts';
import type { McpServer } from './server.ts';

type Arguments = Record<string, unknown>;

const PROGRESS_CHARS = 200;

function progressLine({ progress, total, message }: Progress): string {
  return `${progress}${total ? `/${total}` : ''} ${message?.slice(0, PROGRESS_CHARS) ?? ''}`.trim();
}

/** One operation of a server as a tool. Any session may run it: all that belongs to a call comes from its context. */
export class McpTool implements RareTool {
  readonly spec;
  readonly parallel;
  readonly guide;
  /** Unlike the name in `spec`, it is the same whatever other servers there are. */
  private readonly title: string;

  constructor(
    readonly server: McpServer,
    readonly operation: Operation,
    name: string,
  ) {
    const { guide } = server.catalogue;
    this.spec = { name, description: disarmed(operation.description), parameters: operation.schema };
    this.parallel = operation.isReadOnly;
    this.guide = guide && `The MCP server ${server.name} says of itself: ${disarmed(guide)}`;
    this.title = `${server.name}/${operation.name}`;
  }

  bind(given: Arguments): ReturnType<RareTool['bind']> {
    const args = this.conformed(given);
    const card = { title: this.title, kind: this.operation.isReadOnly ? 'fetch' : 'other' } as const;
    return { card: { ...card, locations: [] }, run: (context) => this.run(args, context) };
  }

  /** The server checks the arguments. This mends only the usual slips, where the schema leaves no doubt. */
  private conformed(given: Arguments): Arguments {
    const { properties: listed, required } = this.operation.schema;
    const properties = isRecord(listed) ? listed : {};
    const hasOneType = ([name]: [string, unknown]) => {
      const property = properties[name];
      return isRecord(property) && typeof property.type === 'string' && property.type !== 'null';
    };
    const entries = Object.entries(given);
    const args = {
      ...conform(Object.fromEntries(entries.filter(hasOneType)), properties),
      ...Object.fromEntries(entries.filter((entry) => !hasOneType(entry))),
    };
    // Playwright's server, for one, lists arguments as required that it fills in itself.
    const hasDefault = (property: unknown) => isRecord(property) && 'default' in property;
    const missing = [required ?? []].flat().filter((name) => !(`${name}` in args || hasDefault(properties[`${name}`])));
    if (missing.length > 0)
      throw new KnackError(
        'invalid',
        `${this.spec.name} needs ${missing.join(', ')}. The call did not run. find_tool describes it by name.`,
      );
    assertNoMarker(JSON.stringify(args));
    return args;
  }

  /** A server works outside the sandbox and the rules for paths, so no mode lets a call through by itself. */
  private judge(rules: Rules): Verdict {
    const { name, isReadOnly, kind } = this.operation;
    if (kind === 'listing') return { decision: 'allow' };
    if (rules.mode === 'plan' && !isReadOnly)
      return { decision: 'deny', reason: 'plan mode allows only MCP tools that their server marks as read-only' };
    if (matches(this.server.plan.switches.tools.allow, name)) return { decision: 'allow', basis: 'tools.allow' };
    const grant: Grant = { kind: 'mcp_tool', pattern: this.title };
    if (isGranted(rules, grant)) return GRANTED;
    const reason = 'an MCP server works outside the sandbox, and its tools.allow does not name this tool';
    return { decision: 'ask', reason, always: [grant] };
  }

  private async run(args: Arguments, context: ToolContext): Promise<ToolResult> {
    const { server, operation } = this;
    const detail = Object.keys(args).length > 0 ? JSON.stringify(args, null, 2) : undefined;
    await context.permit({ kind: 'service', subject: this.title, detail, judge: (rules) => this.judge(rules) });

    const folder = context.territory.output;
    const mask = (text: string) => context.secrets.mask(server.mask(text));
    const onprogress = (progress: Progress) => context.show(`${mask(progressLine(progress))}\n`);
    // What a local server does to the project's files can be undone like the work of a command.
    const mayWrite = !operation.isReadOnly && server.plan.endpoint.type === 'stdio';
    const watch = mayWrite ? await context.commands.watchChanges(this.title, context.journal) : undefined;
    try {
      const { ok, output } = await server.request(
        (client, options) => operation.perform(client, args, { ...options, onprogress }, folder),
        context.signal,
      );
      return { ok, output: forModel(`MCP ${this.title}`, mask(output), folder) };
    } finally {
      await watch?.finish(true);
    }
  }
}
