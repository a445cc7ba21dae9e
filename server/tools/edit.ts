import * as z from 'zod/mini';
import { defineTool } from '../agent/tool.ts';
import { KnackError } from '../config/errors.ts';
import { newMarker } from '../policy/masking.ts';
import { hasOwnTags, withFileTags } from '../policy/own-tags.ts';
import { firstChangedLine } from '../workspace/diffs.ts';
import { replaceText } from '../workspace/replace.ts';
import { toPlain } from '../workspace/text.ts';
import { reportWrite } from './written.ts';

export const edit = defineTool({
  name: 'edit',
  description: 'Replace text in a file. old_string must match exactly, and once unless replace_all is set.',
  input: z.object({
    path: z.string().check(z.minLength(1)),
    old_string: z.string(),
    new_string: z.string(),
    replace_all: z.optional(z.boolean()),
  }),
  card: ({ path }, workspace) => ({
    title: `Edit ${workspace.display(path)}`,
    kind: 'edit',
    locations: [{ path: workspace.absolute(path) }],
  }),
  async run({ path, old_string, new_string, replace_all = false }, context) {
    const { workspace } = context;
    const target = workspace.target(path);
    const name = workspace.display(path);
    const [oldText, newText] = [toPlain(old_string), toPlain(new_string)];
    const change = [target.real, oldText, newText];
    const remarks: string[] = [];

    const written = await workspace.change(target, context, (text) => {
      if (text === null) throw new KnackError('not_found', `${name} does not exist. Create it with write.`);
      if (!oldText) throw new KnackError('invalid', 'old_string is empty. Give the text to replace, or use write.');
      const marker = newMarker(text, oldText);
      if (marker)
        throw new KnackError('invalid', `${marker} stands in for a secret, and is not in the file. Edit around it.`);
      if (workspace.seen.isRepeat(change, text)) throw new KnackError('invalid', 'That edit has been made already.');
      const isStale = workspace.seen.status(target.real, text) === 'changed';
      if (isStale && replace_all)
        throw new KnackError('invalid', `${name} has changed since you read it. Read it again.`);
      // A model that quotes a tag with `<` means any `&lt;` that it writes.
      const meant = (given: string) =>
        hasOwnTags(oldText) ? given : withFileTags(text, given, context.log.state.transcript.hasEscapes);
      const { text: result, count, loose } = replaceText(text, meant(oldText), meant(newText), replace_all);
      if (result === text) throw new KnackError('invalid', 'That edit would change nothing.');
      remarks.push(
        count > 1 ? `Edited ${name} in ${count} places.` : `Edited ${name} at line ${firstChangedLine(text, result)}.`,
      );
      if (loose)
        remarks.push("The match was loose: it ignored whitespace, and the new text took the file's indentation.");
      if (isStale) remarks.push('Other parts of the file have changed since you read it.');
      return result;
    });
    workspace.seen.recordEdit(change, written.saved);
    workspace.seen.carryOver(target.real, written.before ?? '', written.saved);
    return reportWrite(target.real, written, remarks.join(' '), context);
  },
});
