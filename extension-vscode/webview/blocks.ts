// The parts of a user's message.
import type { ContentBlock } from '@agentclientprotocol/sdk';
import type { Attachment } from '../src/messages.ts';

const IMAGE_TYPES = /^image\/(png|jpeg|gif|webp)$/;
const MAX_IMAGE_BYTES = 10 * 1024 * 1024;

export const textOf = (blocks: ContentBlock[]) =>
  blocks.flatMap((block) => (block.type === 'text' ? block.text : [])).join('\n');
export const fileName = (path: string) => path.split(/[\\/]/).at(-1) ?? path;

function addressOf(block: ContentBlock): string | undefined {
  if (block.type === 'resource') return block.resource.uri;
  return block.type === 'resource_link' ? block.uri : undefined;
}

export function attachmentOf(block: ContentBlock): Attachment {
  const address = addressOf(block);
  const url = address === undefined ? null : URL.parse(address);
  if (!url) return { label: address ?? 'Image', icon: 'file-media', block };
  // A name that is not valid percent-encoding shows as it is.
  const name =
    new URLSearchParams(`name=${fileName(url.pathname).replace(/[+&]/g, encodeURIComponent)}`).get('name') ?? '';
  const [, first, last = first] = url.hash.match(/^#L(\d+)\D*(\d+)?/) ?? [];
  if (first) return { label: `${name}:${first === last ? first : `${first}-${last}`}`, icon: 'selection', block };
  return { label: name, icon: url.protocol === 'editor:' ? 'warning' : 'file', block };
}

export async function imageAttachment(file: File): Promise<Attachment> {
  if (!IMAGE_TYPES.test(file.type))
    throw new Error(`${file.name} is not a PNG, JPEG, GIF or WebP image. Attach other files with @.`);
  if (file.size > MAX_IMAGE_BYTES) throw new Error(`${file.name} is over 10 MB. Scale it down and paste it again.`);
  const address = await new Promise<string>((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
  return attachmentOf({ type: 'image', mimeType: file.type, data: address.slice(address.indexOf(',') + 1) });
}
