// What stays in sight above the message box: the plan, and the changes that wait for review.
import { counted } from '../../protocol/plural.ts';
import { fileName } from './blocks.ts';
import { call } from './host.ts';
import { Icon, IconButton, LineCounts } from './parts.tsx';
import { state } from './state.ts';

const STEPS = {
  completed: { icon: 'pass-filled', words: 'done' },
  in_progress: { icon: 'arrow-circle-right', words: 'in progress' },
  pending: { icon: 'circle-large', words: 'to do' },
};
const FILES_SHOWN = 200;

export function Plan() {
  const { plan } = state;
  if (plan.length === 0) return null;
  const done = plan.filter(({ status }) => status === 'completed').length;
  return (
    <details class="panel plan" open={done < plan.length}>
      <summary class="row">
        <Icon name="chevron-right" />
        Plan <span class="quiet">{`${done} of ${plan.length} done`}</span>
      </summary>
      <ul>
        {plan.map(({ content, status }, index) => (
          <li key={index} class={status}>
            <Icon name={STEPS[status].icon} />
            <span>
              {content}
              <span class="unseen">, {STEPS[status].words}</span>
            </span>
          </li>
        ))}
      </ul>
    </details>
  );
}

export function Changes() {
  const { changes } = state;
  if (changes.length === 0 || state.isRunning) return null;
  const decide = (keep: boolean, path?: string) => call('verdict', { keep, path }).catch(state.report);
  return (
    <section class="panel changes" aria-label="Changes to review">
      <div class="row">
        <span class="ellipsis grow">{counted(changes.length, 'file')} to review</span>
        <button type="button" class="secondary small" onClick={() => decide(false)}>
          Reject all
        </button>
        <button type="button" class="primary small" onClick={() => decide(true)}>
          Keep all
        </button>
      </div>
      <ul>
        {changes.slice(0, FILES_SHOWN).map(({ path, name, status, added, removed }) => (
          <li key={path} class="row">
            <button
              type="button"
              class="row plain"
              title={`Review ${name}`}
              onClick={() => call('review', path).catch(state.report)}
            >
              <Icon name={{ added: 'diff-added', changed: 'diff-modified', deleted: 'diff-removed' }[status]} />
              <span class="ellipsis">
                {fileName(name)} <span class="quiet">{name.slice(0, -fileName(name).length - 1)}</span>
              </span>
              <LineCounts added={added} removed={removed} />
            </button>
            <IconButton icon="discard" label={`Reject ${name}`} onClick={() => decide(false, path)} />
            <IconButton icon="check" label={`Keep ${name}`} onClick={() => decide(true, path)} />
          </li>
        ))}
      </ul>
    </section>
  );
}
