import { join } from 'node:path';
import { namesIn } from '../config/listing.ts';
import { Secrets } from '../policy/masking.ts';
import { statIfExists } from '../workspace/disk.ts';

/** As Anthropic, Google and GitHub issue them, and any JWT. */
export const OAUTH_TOKEN = /\b(?:sk-ant-o[ar]t|eyJ[\w-]+\.eyJ|ya29\.|1\/\/0(?=[\w-]{20})|gh[our]_)[\w.-]{6,}/g;
const BEARER_TOKEN = /(?<=\bBearer )(?=[\w.~+/-]*\d)[\w.~+/-]{16,}=*/g;

/** Another agent's files may also hold tokens that it has long since replaced, known only by their shape. */
export class SourceSecrets extends Secrets {
  override mask(text: string): string {
    return super.mask(text).replace(OAUTH_TOKEN, '[masked:token]').replace(BEARER_TOKEN, '[masked:token]');
  }

  learnFolder(folder: string): void {
    if (statIfExists(folder)?.isDirectory()) this.learnFiles(namesIn(folder).map((name) => join(folder, name)));
  }
}
