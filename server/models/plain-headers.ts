/**
 * What OpenAI's SDK needs of `Headers`. The build gives it this class, because the first touch of Node's own loads
 * all of undici: 20 ms and 4.5 MiB. `node:http` checks names and values when it sends them.
 */
export class PlainHeaders extends Map<string, string> {
  override get(name: string): string | undefined {
    return super.get(name.toLowerCase());
  }

  override has(name: string): boolean {
    return super.has(name.toLowerCase());
  }

  override set(name: string, value: string): this {
    return super.set(name.toLowerCase(), value.trim());
  }

  override delete(name: string): boolean {
    return super.delete(name.toLowerCase());
  }

  append(name: string, value: string): void {
    this.set(name, this.has(name) ? `${this.get(name)}, ${value}` : value);
  }
}
