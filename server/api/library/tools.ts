import { Ajv, type ErrorObject, type ValidateFunction } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { clip } from '../../agent/clip.ts';
import { CALL_TOOL } from '../../agent/indirect-call.ts';
import type { Tool } from '../../agent/tool.ts';
import { KnackError, messageOf } from '../../config/errors.ts';
import { configSchema } from '../../config/schema.ts';
import type { Rules, Verdict } from '../../policy/verdict.ts';
import { coreTools } from '../../tools/index.ts';
import { copied, unlessStopped } from './callbacks.ts';
import type { Tool as ProgramTool } from './contract.ts';

const MAX_OUTPUT_TOKENS = 10_000;
const NO_PARAMETERS = { type: 'object', properties: {} };
const AJV_OPTIONS = { strict: false, allErrors: true, validateFormats: false, logger: false } as const;

/** The program's tools, as the agent runs them. */
export function adoptTools(given: ProgramTool[]): Tool[] {
  const own = [CALL_TOOL, ...coreTools(configSchema.parse({})).map(({ spec }) => spec)];
  const taken = new Set(own.map(({ name }) => name));
  const draft7 = new Ajv(AJV_OPTIONS);
  const draft2020 = new Ajv2020(AJV_OPTIONS);
  return given.map((tool) => {
    // A call finds its tool whatever the letter case.
    const name = tool.name.toLowerCase();
    if (taken.has(name)) throw new KnackError('invalid', `There is a tool "${name}" already. Give yours another name.`);
    taken.add(name);
    // Schema libraries name their draft, which some providers reject.
    const { $schema: draft, ...parameters }: Record<string, unknown> = { ...(tool.parameters ?? NO_PARAMETERS) };
    // The drafts disagree on tuples: by the rules of draft 7, no input would fit one of Zod's.
    const ajv = String(draft).includes('2020-12') ? draft2020 : draft7;
    return adopt(tool, parameters, compile(ajv, tool.name, parameters));
  });
}

const inWords = ({ instancePath, message }: ErrorObject) => `input${instancePath} ${message}`;

function compile(ajv: Ajv, name: string, parameters: Record<string, unknown>): ValidateFunction {
  try {
    if (parameters.type !== 'object') throw new Error('its type is not "object"');
    return ajv.compile(parameters);
  } catch (error) {
    throw new KnackError('invalid', `The parameters of the tool "${name}" are no usable schema: ${messageOf(error)}.`);
  } finally {
    // Otherwise no other tool could use its `$id`.
    ajv.removeSchema();
  }
}

function adopt(tool: ProgramTool, parameters: Record<string, unknown>, fits: ValidateFunction): Tool {
  const { name, description, readOnly = false } = tool;
  const judge = ({ mode }: Rules): Verdict =>
    mode === 'plan' && !readOnly
      ? { decision: 'deny', reason: 'plan mode allows only tools that are marked as read-only' }
      : { decision: 'allow', basis: "the program's own tool" };
  return {
    spec: { name, description, parameters },
    parallel: readOnly,
    bind(input) {
      if (!fits(input)) {
        const problems = (fits.errors ?? []).slice(0, 5).map(inWords).join(', ');
        throw new KnackError('invalid', `Wrong arguments for ${name}: ${problems}. The call did not run.`);
      }
      return {
        card: { title: name, kind: 'other', locations: [] },
        async run({ permit, signal, secrets }) {
          await permit({ kind: 'service', subject: name, judge });
          const value = await unlessStopped(signal, () => tool.run(copied(input), { signal }));
          const output = (typeof value === 'string' ? value : JSON.stringify(value)) || '(No output.)';
          // Masked before the cut, which could split a secret.
          return { ok: true, output: clip(secrets.mask(output), MAX_OUTPUT_TOKENS) };
        },
      };
    },
  };
}
