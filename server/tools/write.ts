import * as z from 'zod/mini';
import { defineTool } from '../agent/tool.ts';
import { KnackError } from '../config/errors.ts';
import { hasOwnTags, hasShownTags, withFileTags } from '../policy/own-tags.ts';
import { toPlain } from '../workspace/text.ts';
import { reportWrite } from './written.ts';

const UNSEEN = {
  unread: 'exists and you have not read it. Read it first, or use edit.',
  partly: 'has text that you have not read. Read all of it first; if its lines are clipped, use edit.',
  changed: 'has changed since you read it. Read it again.',
};
const LOOKALIKES = 'has some tags with < and some with &lt;, and you were shown them all with &lt;. Use edit.';

export const write = defineTool({
  name: 'write',
  description: 'Create a file, or replace all of one that you have read.',
  input: z.object({ path: z.string().check(z.minLength(1)), content: z.string() }),
  card: ({ path }, workspace) => ({
    title: `Write ${workspace.display(path)}`,
    kind: 'edit',
    locations: [{ path: workspace.absolute(path) }],
  }),
  async run({ path, content }, context) {
    const { workspace } = context;
    const target = workspace.target(path);
    const name = workspace.display(path);
    const { hasEscapes } = context.log.state.transcript;

    const written = await workspace.change(target, context, (text) => {
      // A new file has no form of its own to keep.
      if (!text) return withFileTags('', content, hasEscapes);
      const status = workspace.seen.status(target.real, text);
      if (status !== 'whole') throw new KnackError('invalid', `Nothing was written: ${name} ${UNSEEN[status]}`);
      if (hasOwnTags(text) && hasShownTags(text) && hasShownTags(content) && !hasOwnTags(content))
        throw new KnackError('invalid', `Nothing was written: ${name} ${LOOKALIKES}`);
      return withFileTags(text, toPlain(content), hasEscapes);
    });
    workspace.seen.record(target.real, written.saved, 1, Infinity);
    const summary = `${written.before === null ? 'Created' : 'Wrote'} ${name}.`;
    return reportWrite(target.real, { ...written, intended: toPlain(written.intended) }, summary, context);
  },
});
