import { openForTools } from './editor.ts';
import { createRig } from './rig.ts';

/** A session in edit mode. `say` gives the answer to a slash command. */
export async function editing(setting, via = 'disk') {
  const rig = await createRig(setting);
  const { editor, run } = await openForTools(rig, { mode: 'edit', via });
  return { rig, editor, run, say: async (text) => (await editor.prompt(text)).text };
}
