import type { Secrets } from '../../policy/masking.ts';
import type { Span } from './task.ts';

const MARKER = /(\[masked:\w+\])/g;

/** Shows a model parts of a text without its secrets, and puts them back into what the model makes of it. */
export class MaskedText {
  private readonly hidden: (Span & { marker: string })[] = [];
  private readonly values = new Map<string, string>();

  /** The text is masked whole, because half a private key does not look like one. */
  constructor(
    readonly text: string,
    secrets: Secrets,
  ) {
    const [first = '', ...pieces] = secrets.mask(text).split(MARKER);
    let start = first.length;
    for (let index = 0; index < pieces.length; index += 2) {
      const [marker = '', following = ''] = pieces.slice(index, index + 2);
      const isLast = index + 2 === pieces.length;
      const end = isLast ? text.length - following.length : text.indexOf(following, start + 1);
      this.hidden.push({ start, end, marker });
      start = end + following.length;
    }
  }

  show({ start, end }: Span): string {
    let shown = '';
    let done = start;
    for (const secret of this.hidden.filter((each) => each.start < end && start < each.end)) {
      const from = Math.max(start, secret.start);
      const to = Math.min(end, secret.end);
      shown += this.text.slice(done, from) + this.markerFor(this.text.slice(from, to), secret.marker);
      done = to;
    }
    return shown + this.text.slice(done, end);
  }

  restore(code: string): string {
    return code.replace(MARKER, (marker) => this.values.get(marker) ?? marker);
  }

  /** Secrets of one kind are numbered, so that each finds its way back. */
  private markerFor(value: string, usual: string): string {
    for (let number = 1; ; number++) {
      const marker = number === 1 ? usual : `${usual.slice(0, -1)}_${number}]`;
      if ((this.values.get(marker) ?? value) !== value) continue;
      this.values.set(marker, value);
      return marker;
    }
  }
}
