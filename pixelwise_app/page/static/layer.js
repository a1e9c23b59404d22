/** One mask: its labels, its legend's rows, and painting it. */

const WHITE = 0xffffffff;

/** A byte a pixel, from deflated base 64. */
export async function unpack(labels) {
  const packed = Uint8Array.from(atob(labels), (character) => character.charCodeAt(0));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

export class Layer {
  /** From one of a scene's `layers`. */
  static async decode({ labels, legend, tags }, width, height) {
    return new Layer(await unpack(labels), width, height, legend, tags);
  }

  constructor(labels, width, height, legend, tags) {
    Object.assign(this, { labels, width, height, legend, tags });
    this.rows = new Map(legend.map((row) => [row.index, row]));
  }

  /** The legend's row for a point, given as fractions of the width and height. */
  rowAt(point) {
    return this.rows.get(this.labels[this.placeOf(point)]);
  }

  placeOf({ x, y }) {
    const column = Math.min(Math.floor(x * this.width), this.width - 1);
    return Math.min(Math.floor(y * this.height), this.height - 1) * this.width + column;
  }

  /** For a subclass to add to the `tint` of the rows from `top` on, with the colours of `palette`. */
  decorate(_tint, _palette, _top) {}

  /** The first row that may look different in an `earlier` layer, and the one after the last. */
  changedRows(_earlier) {
    return [0, this.height];
  }

  /** Paint the `shown` classes on one canvas and their outlines on another, where `earlier` may have been. */
  paint(tintCanvas, outlineCanvas, shown, earlier) {
    const { labels, width, height } = this;
    const palette = new Uint32Array(256);
    const regions = new Int16Array(256).fill(-1);
    for (const { index, colour } of this.legend.filter((row) => shown.has(row.index))) {
      const channels = [1, 3, 5].map((at) => Number.parseInt(colour.slice(at, at + 2), 16));
      new Uint8Array(palette.buffer).set([...channels, 255], 4 * index);
      regions[index] = index;
    }
    const thickness = Math.max(width, height) > 700 ? 2 : 1;
    const [top, end] = this.changedRows(earlier);
    const bottom = Math.min(height, end + thickness);
    const images = [tintCanvas, outlineCanvas].map((canvas) => blank(canvas, width, height, bottom - top));
    const [tint, outline] = images.map((image) => new Uint32Array(image.data.buffer, 0, width * (bottom - top)));
    const rowOf = (array, y) => array.subarray(y * width, (y + 1) * width);
    for (let y = top; y < bottom; y++) {
      const [row, edges] = [rowOf(labels, y), rowOf(outline, y - top)];
      colour(rowOf(tint, y - top), row, palette);
      markBorders(edges.subarray(thickness), row.subarray(thickness), row, regions);
      if (y >= thickness) markBorders(edges, row, rowOf(labels, y - thickness), regions);
    }
    this.decorate(tint, palette, top);
    for (const [number, canvas] of [tintCanvas, outlineCanvas].entries()) {
      if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
      canvas.getContext("2d").putImageData(images[number], 0, top, 0, 0, width, bottom - top);
    }
  }
}

const scratch = new WeakMap();

/** An image whose first `rows` are clear. Each canvas keeps its own, since fresh memory is slow to touch. */
function blank(canvas, width, height, rows) {
  const kept = scratch.get(canvas);
  const image = kept?.width === width && kept.height === height ? kept : new ImageData(width, height);
  scratch.set(canvas, image);
  image.data.fill(0, 0, 4 * width * rows);
  return image;
}

// These run for every pixel. As small functions of their own, the browser compiles them well from the first use.

function colour(tint, labels, palette) {
  for (let x = 0; x < labels.length; x++) tint[x] = palette[labels[x]];
}

function markBorders(outline, labels, neighbours, regions) {
  for (let x = 0; x < labels.length; x++) {
    if (labels[x] !== neighbours[x] && regions[labels[x]] !== regions[neighbours[x]]) outline[x] = WHITE;
  }
}
