import * as clack from '@clack/prompts';
import { formatBytes } from '../../protocol/sizes.ts';
import { KnackError } from '../config/errors.ts';
import { endpointSchema } from '../config/values.ts';
import { DEFAULT_MODEL } from '../models/builtin/provider.ts';
import type { Candidate } from '../runtime/setup/find.ts';
import { inert } from './terminal.ts';

// Left alone, Ctrl-D closes the input under the question, and the process ends as if all went well.
clack.updateSettings({ aliases: { '\x04': 'cancel' } });

async function answered<T>(question: Promise<T>): Promise<Exclude<T, symbol>> {
  const answer = await question;
  if (clack.isCancel(answer)) throw new KnackError('failed', 'Cancelled. Nothing was changed.');
  return answer as Exclude<T, symbol>;
}

const required = (value: string | undefined) => (value?.trim() ? undefined : 'This is needed.');

export function askProvider(candidates: Candidate[]): Promise<string> {
  const options = candidates.map(({ provider, title, found }) => ({
    value: provider,
    label: found ? `${title} (${found})` : title,
  }));
  return answered(clack.select({ message: 'Where does your model run?', options }));
}

export async function askAddress(provider: string, initialValue: string | undefined): Promise<string> {
  const message =
    provider === 'azure'
      ? "The resource's address, such as https://NAME.openai.azure.com"
      : "The server's address, ending in /v1";
  const validate = (value: string | undefined) => endpointSchema.safeParse(value).error?.issues[0]?.message;
  return (await answered(clack.text({ message, initialValue, validate }))).trim();
}

export async function askKey(variable: string, keepHint: string | undefined): Promise<string> {
  const message = `API key (${variable})${keepHint ? `; ${keepHint}` : ''}`;
  return (await answered(clack.password({ message, validate: keepHint ? undefined : required })))?.trim() ?? '';
}

export async function askModel(models: string[], current?: string): Promise<string> {
  if (models.length === 0)
    return (await answered(clack.text({ message: "The model's name", validate: required }))).trim();
  const options = models.map((value) => ({ value, label: inert(value) }));
  const initialValue = current && models.includes(current) ? current : undefined;
  return answered(
    clack.autocomplete({
      message: 'Which model?',
      options,
      initialValue,
      maxItems: 12,
      validate: (value) => (value ? undefined : 'Pick one.'),
    }),
  );
}

export async function askBuiltinModel(here: string[], current: string | undefined): Promise<string> {
  const recommended = `recommended, ${formatBytes(DEFAULT_MODEL.bytes)}`;
  const options = [
    ...[...new Set([...here, DEFAULT_MODEL.name])].map((value) => ({
      value,
      label: `${inert(value)} (${here.includes(value) ? 'on this machine' : recommended})`,
    })),
    { value: '', label: 'Another, from Hugging Face or a GGUF file' },
  ];
  const picked = await answered(clack.select({ message: 'Which model?', options, initialValue: current }));
  const message = "OWNER/REPO:QUANTIZATION, or the file's path";
  return picked || answered(clack.text({ message, validate: required }));
}

export const confirm = (message: string, initialValue = false) => answered(clack.confirm({ message, initialValue }));
