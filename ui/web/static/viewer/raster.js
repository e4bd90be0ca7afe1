// A 16-bit image, and the arithmetic that puts it on a screen. Nothing here touches the page.

export const WHITE = 65535;

/** Full-depth pixels, with halved copies so that a zoomed-out view is averaged and not aliased. */
export class Raster {
  constructor(pixels, columns, rows) {
    if (pixels.length !== columns * rows) throw new Error("the image arrived incomplete");
    this.columns = columns;
    this.rows = rows;
    this.levels = [{ pixels, columns, rows }];
  }

  /** The smallest copy that is still at least `width` pixels wide. */
  level(width) {
    let depth = 0;
    while (this.levels[depth].columns >= 2 * width && this.levels[depth].rows >= 4) {
      this.levels[depth + 1] ??= halve(this.levels[depth]);
      depth += 1;
    }
    return this.levels[depth];
  }

  /** The values below which these shares of the image lie. */
  quantiles(shares) {
    const sorted = this.level(128).pixels.slice().sort();
    return shares.map((share) => sorted[Math.floor(share * (sorted.length - 1))]);
  }
}

function halve({ pixels, columns, rows }) {
  const half = { columns: columns >> 1, rows: rows >> 1 };
  half.pixels = new Uint16Array(half.columns * half.rows);
  for (let y = 0, out = 0; y < half.rows; y++) {
    for (let x = 0, at = 2 * y * columns; x < half.columns; x++, at += 2) {
      half.pixels[out++] = (pixels[at] + pixels[at + 1] + pixels[at + columns] + pixels[at + columns + 1]) >> 2;
    }
  }
  return half;
}

/**
 * Resample bilinearly onto a screen of `width` x `height`.
 * `toImage` maps a screen pixel to the unit square of the image. Outside it, the value is -1.
 */
export function resample(raster, toImage, width, height) {
  const { pixels, columns, rows } = raster.level(Math.max(2, 1 / Math.hypot(toImage.a, toImage.c)));
  const { a, b, c, d, e, f } = toImage;
  const values = new Int32Array(width * height).fill(-1);
  for (let y = 0; y < height; y++) {
    let u = (a * 0.5 + c * (y + 0.5) + e) * columns;
    let v = (b * 0.5 + d * (y + 0.5) + f) * rows;
    for (let x = 0; x < width; x++, u += a * columns, v += b * rows) {
      if (u < 0 || v < 0 || u >= columns || v >= rows) continue;
      const column = Math.max(u - 0.5, 0);
      const row = Math.max(v - 0.5, 0);
      const left = column | 0;
      const top = row | 0;
      const at = top * columns + left;
      const right = left + 1 < columns ? 1 : 0;
      const below = top + 1 < rows ? columns : 0;
      const upper = pixels[at] + (pixels[at + right] - pixels[at]) * (column - left);
      const lower = pixels[at + below] + (pixels[at + below + right] - pixels[at + below]) * (column - left);
      values[y * width + x] = upper + (lower - upper) * (row - top);
    }
  }
  return values;
}

/** Window resampled `values` into the RGBA bytes of `target`. Outside the image is black. */
export function applyWindow(values, { centre, width, inverted }, target) {
  const floor = centre - width / 2;
  const gain = 255 / width;
  for (let index = 0, at = 0; index < values.length; index++, at += 4) {
    const grey = (values[index] - floor) * gain;
    target[at] = target[at + 1] = target[at + 2] = values[index] < 0 ? 0 : inverted ? 255 - grey : grey;
    target[at + 3] = 255;
  }
}
