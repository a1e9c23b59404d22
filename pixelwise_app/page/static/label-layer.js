/** A photo's labels in solid colour, and over the unlabelled pixels the proposal in stripes. */

import { Layer } from "./layer.js";

const VOID = 255;
const STRIPES = 90;
const FAINT = 0x38ffffff;

export class DraftLayer extends Layer {
  /** `proposed` is null, or has the size of `labels`. */
  constructor({ labels, width, height }, proposed, classes) {
    const legend = classes.map(({ name, colour }, index) => ({ index, name, colour, speck: false }));
    super(labels, width, height, legend, []);
    this.proposed = proposed;
  }

  rowAt(point) {
    const guess = this.rows.get(this.proposed?.[this.placeOf(point)]);
    const unlabelled = { name: guess ? `unlabelled; ${guess.name}?` : "unlabelled", colour: "transparent" };
    return super.rowAt(point) ?? unlabelled;
  }

  changedRows(earlier) {
    const { labels, proposed, width, height } = this;
    const looks = (layer) => JSON.stringify([layer.width, layer.height, layer.legend]);
    if (!earlier || earlier.proposed !== proposed || looks(earlier) !== looks(this)) return [0, height];
    const before = earlier.labels;
    let [first, last] = [0, labels.length - 1];
    while (first < last && labels[first] === before[first]) first++;
    while (first < last && labels[last] === before[last]) last--;
    return [Math.floor(first / width), Math.floor(last / width) + 1];
  }

  decorate(tint, palette, top) {
    const { labels, proposed, width, height } = this;
    if (!proposed) return;
    const period = Math.max(6, Math.round(Math.max(width, height) / STRIPES));
    // -1 keeps all of a colour's bits.
    const stripes = Int32Array.from({ length: width + height }, (_, at) => (at % period < period / 3 ? -1 : FAINT));
    for (let y = top, to = 0; to < tint.length; y++, to += width) {
      const [own, guessed] = [labels, proposed].map((array) => array.subarray(y * width, (y + 1) * width));
      stripe(tint.subarray(to), own, guessed, palette, stripes.subarray(y));
    }
  }

  get isEmpty() {
    const { labels } = this;
    for (let at = 0; at < labels.length; at++) if (labels[at] !== VOID) return false;
    return true;
  }

  get isComplete() {
    return !this.labels.includes(VOID);
  }
}

function stripe(tint, labels, proposed, palette, stripes) {
  for (let x = 0; x < labels.length; x++) if (labels[x] === VOID) tint[x] = palette[proposed[x]] & stripes[x];
}
