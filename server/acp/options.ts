import type { SessionConfigOption, SessionModeState, SessionUpdate } from '@agentclientprotocol/sdk';
import * as z from 'zod/mini';
import { EFFORTS, type Effort, effortSchema, MODES, modeSchema } from '../config/schema.ts';
import { JOBS } from '../jobs/extension.ts';
import { effortFor, knownModels, nameOf } from '../models/model-names.ts';
import { MODE_INFO } from '../policy/modes.ts';
import { commandsWith, type SlashCommand } from '../runtime/commands/table.ts';
import type { Session } from '../runtime/session.ts';

const EFFORT_NAMES: Record<Effort, string> = {
  default: 'Default effort',
  none: 'No thinking',
  low: 'Low effort',
  medium: 'Medium effort',
  high: 'High effort',
  xhigh: 'Extra high effort',
  max: 'Maximum effort',
};

/** Zed shows only config options when modes are offered too, so the mode is in both. */
export function configOptions(session: Session): SessionConfigOption[] {
  const modes = MODES.map((value) => ({ value, ...MODE_INFO[value] }));
  const { settings, route, runtime, log } = session;
  const models = knownModels(settings, runtime.store.facts, route).map((value) => ({ value, name: value }));
  return [
    { id: 'mode', name: 'Mode', category: 'mode', type: 'select', currentValue: session.mode, options: modes },
    {
      id: 'model',
      name: 'Model',
      category: 'model',
      type: 'select',
      currentValue: nameOf(settings, route),
      options: models,
    },
    {
      id: 'effort',
      name: 'Effort',
      category: 'thought_level',
      type: 'select',
      currentValue: effortFor(settings, route, log.choices.effort),
      options: EFFORTS.map((value) => ({ value, name: EFFORT_NAMES[value] })),
    },
  ];
}

const sessionId = z.string();
export const optionChoice = z.discriminatedUnion(
  'configId',
  [
    z.object({ sessionId, configId: z.literal('mode'), value: modeSchema }),
    z.object({ sessionId, configId: z.literal('model'), value: z.string().check(z.minLength(1), z.maxLength(300)) }),
    z.object({ sessionId, configId: z.literal('effort'), value: effortSchema }),
  ],
  'expected "mode", "model" or "effort"',
);

export function choose(
  session: Session,
  choice: z.infer<typeof optionChoice>,
): { configOptions: SessionConfigOption[] } {
  if (choice.configId === 'mode') session.setMode(choice.value);
  else if (choice.configId === 'effort') session.log.append({ type: 'effort', effort: choice.value });
  else session.setModel(choice.value);
  return { configOptions: configOptions(session) };
}

export function sessionOptions(session: Session): { modes: SessionModeState; configOptions: SessionConfigOption[] } {
  return {
    modes: { currentModeId: session.mode, availableModes: MODES.map((id) => ({ id, ...MODE_INFO[id] })) },
    configOptions: configOptions(session),
  };
}

export type Listed = Pick<SlashCommand, 'name' | 'description' | 'hint'>;

export function commandList(skills: Listed[]): SessionUpdate {
  const builtIn = commandsWith(JOBS).filter(({ name }) => !skills.some((skill) => skill.name === name));
  const availableCommands = [...builtIn, ...skills].map(({ name, description, hint }) => ({
    name,
    description,
    input: hint ? { hint } : undefined,
  }));
  return { sessionUpdate: 'available_commands_update', availableCommands };
}
