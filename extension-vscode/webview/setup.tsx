import { useEffect, useState } from 'preact/hooks';
import type { ProviderChoice } from '../../protocol/editor.ts';
import { BuiltinForm } from './builtin-setup.tsx';
import { call } from './host.ts';
import { Problem, Spinner } from './parts.tsx';
import { state } from './state.ts';

const KEY_HINTS = {
  needed: '',
  optional: 'If the server wants one',
  found: 'Leave empty to keep the one found',
  none: '',
};

function ProviderForm({ choice }: { choice: ProviderChoice }) {
  const [address, setAddress] = useState(choice.baseUrl ?? '');
  const [key, setKey] = useState('');
  const [models, setModels] = useState<string[]>();
  const [model, setModel] = useState('');
  const [isBusy, setBusy] = useState(false);
  const [problem, setProblem] = useState('');
  const endpoint = { provider: choice.provider, baseUrl: choice.asksForAddress ? address : undefined, key };

  async function connect(): Promise<void> {
    // Some servers answer chats and have no list, so a failure still lets the user type a name.
    const listed = await call('models', endpoint).finally(() => setModels([]));
    setModels(listed.models);
    if (listed.models.length === 1) setModel(listed.models[0] ?? '');
  }
  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    setBusy(true);
    setProblem('');
    const step = model ? call('setup', { ...endpoint, model }).then(() => state.compose()) : connect();
    await step.catch((error: Error) => setProblem(error.message));
    setBusy(false);
  }
  const typing = (set: (value: string) => void) => (event: { currentTarget: HTMLInputElement }) =>
    set(event.currentTarget.value);

  return (
    <form onSubmit={submit}>
      {choice.asksForAddress && (
        <label>
          Address
          <input
            type="text"
            required
            placeholder="https://example.com/v1"
            value={address}
            onInput={typing(setAddress)}
          />
        </label>
      )}
      {choice.key !== 'none' && (
        <label>
          API key
          <input
            type="password"
            autocomplete="off"
            required={choice.key === 'needed'}
            placeholder={KEY_HINTS[choice.key]}
            value={key}
            onInput={typing(setKey)}
          />
        </label>
      )}
      {models && (
        <label for="model">
          Model
          {models.length > 0 ? (
            <select id="model" required value={model} onChange={(event) => setModel(event.currentTarget.value)}>
              <option value="">Choose one</option>
              {models.map((name) => (
                <option key={name}>{name}</option>
              ))}
            </select>
          ) : (
            <input
              id="model"
              type="text"
              placeholder="Its name, or leave empty to ask again"
              value={model}
              onInput={typing(setModel)}
            />
          )}
        </label>
      )}
      <Problem text={problem} />
      <button type="submit" class="primary" disabled={isBusy}>
        {isBusy && <Spinner />} {model || models?.length ? 'Test and save' : 'Connect'}
      </button>
    </form>
  );
}

export function Setup() {
  const [choices, setChoices] = useState<ProviderChoice[]>();
  const [picked, setPicked] = useState(0);
  const [problem, setProblem] = useState('');
  useEffect(() => {
    call('providers').then(
      ({ providers }) => setChoices(providers),
      (error: Error) => setProblem(error.message),
    );
  }, []);
  const choice = choices?.[picked];
  return (
    <main class="page setup">
      <h2>Choose a model</h2>
      <p class="quiet">
        Knack tests it with one small call. The choice and your key stay on this machine, where the terminal and other
        editors use them too.
      </p>
      {!choice && (problem ? <p role="alert">{problem}</p> : <Spinner />)}
      {choice && (
        <>
          <label>
            Provider
            <select
              aria-label="Provider"
              value={picked}
              onChange={(event) => setPicked(Number(event.currentTarget.value))}
            >
              {choices.map(({ provider, title, found }, index) => (
                <option key={provider} value={index}>
                  {found ? `${title} (${found})` : title}
                </option>
              ))}
            </select>
          </label>
          {choice.suggestedModel ? (
            <BuiltinForm provider={choice.provider} suggested={choice.suggestedModel} />
          ) : (
            <ProviderForm key={choice.provider} choice={choice} />
          )}
        </>
      )}
      {state.status.phase === 'ready' && (
        <button type="button" class="link" onClick={() => state.compose()}>
          Back to the chat
        </button>
      )}
    </main>
  );
}
