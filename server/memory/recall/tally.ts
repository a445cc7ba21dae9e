/** A weight for each of some thousand ids, newest first. Merging sorted arrays takes a fraction of a Map's time. */
export class Tally {
  constructor(
    private readonly ids = new Float64Array(),
    private readonly weights = new Float64Array(),
  ) {}

  /** Adds `more`, which is newest first too. `join` gives the weight of an id that is in both. */
  with(more: number[], weight: number, join: (known: number, more: number) => number): Tally {
    const room = this.ids.length + more.length;
    const ids = new Float64Array(room);
    const weights = new Float64Array(room);
    let length = 0;
    for (let left = 0, right = 0; left + right < room; length++) {
      const own = left < this.ids.length ? (this.ids[left] ?? 0) : -1;
      const other = right < more.length ? (more[right] ?? 0) : -1;
      const known = own >= other ? (this.weights[left++] ?? 0) : 0;
      ids[length] = Math.max(own, other);
      weights[length] = other >= own ? join(known, weight) : known;
      if (other >= own) right++;
    }
    return new Tally(ids.subarray(0, length), weights.subarray(0, length));
  }

  /** The `count` ids with the most weight after scaling, in no order. Of equals, the newer. */
  highest(count: number, scale: (id: number) => number): number[] {
    const scaled = this.weights.map((weight, place) => weight * scale(this.ids[place] ?? 0));
    const floor = scaled.slice().sort().at(-count) ?? 0;
    const above: number[] = [];
    const level: number[] = [];
    scaled.forEach((weight, place) => {
      if (weight > floor) above.push(this.ids[place] ?? 0);
      else if (weight === floor) level.push(this.ids[place] ?? 0);
    });
    return [...above, ...level.slice(0, count - above.length)];
  }
}
