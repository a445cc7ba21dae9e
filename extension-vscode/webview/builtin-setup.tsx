import { useEffect, useState } from 'preact/hooks';
import type { DownloadProgress } from '../../protocol/editor.ts';
import { formatShare } from '../../protocol/sizes.ts';
import { call } from './host.ts';
import { Problem, Spinner } from './parts.tsx';
import { state } from './state.ts';

function Progress({ step, bytes }: DownloadProgress) {
  return (
    <label>
      {bytes ? `${step}: ${formatShare(bytes)}` : `${step}…`}
      <progress key={step} max={bytes?.total} value={bytes?.received} />
    </label>
  );
}

/** Nothing is downloaded until the user has seen its size. */
export function BuiltinForm({ provider, suggested }: { provider: string; suggested: string }) {
  const [name, setName] = useState(suggested);
  const [summary, setSummary] = useState<string>();
  const [stage, setStage] = useState<'asking' | 'downloading' | 'testing'>();
  const [problem, setProblem] = useState('');
  // Without the form, a download would go on unseen.
  useEffect(() => () => void call('cancelDownload'), []);

  async function proceed(): Promise<void> {
    setStage(summary ? 'downloading' : 'asking');
    const { model, missing } = await call(summary ? 'download' : 'planDownload', name);
    setSummary(missing);
    if (missing) return;
    setStage('testing');
    await call('setup', { provider, model });
    state.compose();
  }
  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    setProblem('');
    await proceed().catch((error: Error) => setProblem(error.message));
    setStage(undefined);
  }

  return (
    <form onSubmit={submit}>
      <label>
        Model
        <input
          type="text"
          required
          disabled={Boolean(stage)}
          value={name}
          onInput={(event) => {
            setName(event.currentTarget.value);
            setSummary(undefined);
          }}
        />
      </label>
      <p class="quiet">A name on Hugging Face, as OWNER/REPO:QUANTIZATION, or the full path of a GGUF file.</p>
      <p role="status" class="words">
        {summary}
      </p>
      {stage === 'downloading' && <Progress {...(state.download ?? { step: 'Starting' })} />}
      {stage === 'testing' && <Progress step="Loading and testing the model" />}
      <Problem text={problem} />
      <button type="submit" class="primary" disabled={Boolean(stage)}>
        {stage && <Spinner />} {summary ? 'Download, test and save' : 'Continue'}
      </button>
      {stage === 'downloading' && (
        <button type="button" class="secondary" onClick={() => call('cancelDownload')}>
          Cancel
        </button>
      )}
    </form>
  );
}
