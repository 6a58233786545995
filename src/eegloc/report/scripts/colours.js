// A scale from export/colours.py, with the user's threshold. A map's zeros are clear at any threshold.

export const REGION = [72, 226, 255];
export const EXTENT = [80, 240, 130];

export class Colouring {
  constructor(palettes, { low, high, colours }, threshold) {
    Object.assign(this, { low, high, palette: palettes[colours] });
    this.zero = low < 0 && high > 0 ? 0 : low;
    this.least = Math.max(threshold, colours === "viridis" ? 0 : 1e-9) * (high - this.zero);
  }

  strength(value) {
    return Math.abs(value - this.zero);
  }

  // Where the value's red is in `palette`, or -1 if it is under the threshold.
  at(value) {
    if (this.strength(value) < this.least) return -1;
    return 3 * Math.max(0, Math.min(255, (256 * (value - this.low)) / (this.high - this.low)) | 0);
  }

  css(value) {
    const at = this.at(value);
    return at < 0 ? "#7d828c" : `rgb(${this.palette.slice(at, at + 3)})`;
  }
}
