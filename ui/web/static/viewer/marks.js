// What is drawn over one film: its sides, the ruler and the cardiothoracic ratio. All places are fractions of the image.

const GRAB_PX = 14;
const FRONTAL = 0;
const MOST_RULERS = 20;
const USUAL = { midline: 0.5, zone_edges: [0.36, 0.55] };
const UNMEASURED = { heart: { left: 0.36, right: 0.7, level: 0.62 }, chest: { left: 0.12, right: 0.88, level: 0.7 } };

export class Marks {
  showsRatio = false;
  #given;
  #widths;
  #measured = false;
  #dragged = false;
  #restored = false;
  #rulers = [];
  #place = null;

  constructor(figure) {
    this.figure = figure;
    this.update();
  }

  /** Take what the server says of the image. Lines that the reader has dragged stay. */
  update() {
    this.#given = JSON.parse(this.figure.querySelector("figcaption").dataset.marks);
    if (!this.#restored) this.#restore(this.#given.kept);
    if (this.#dragged) return;
    const { heart, chest } = this.#given.landmarks ?? {};
    if (Boolean(heart) !== this.#measured) this.showsRatio = this.#measured = Boolean(heart);
    this.#widths = structuredClone(heart ? { heart, chest } : UNMEASURED);
  }

  #restore(kept) {
    this.#restored = true;
    this.#rulers = kept?.rulers ?? [];
    if (kept?.heart) [this.#widths, this.#dragged, this.showsRatio] = [{ heart: kept.heart, chest: kept.chest }, true, true];
  }

  /** What the reader has drawn, as the server keeps it. */
  get drawn() {
    return { rulers: this.#rulers, ...(this.#dragged && this.#widths) };
  }

  /** The last ruler's length in millimetres, or null. */
  get length() {
    return this.#rulers.length ? this.#millimetres(this.#rulers.at(-1)) : null;
  }

  get kind() {
    return this.#given.kind;
  }

  get hasSpacing() {
    return Boolean(this.#given.spacing);
  }

  /** Null until the model or the reader has placed the lines. Only a frontal film has one. */
  get ratio() {
    const width = ({ left, right }) => Math.abs(right - left);
    return this.kind === FRONTAL && (this.#measured || this.#dragged) ? (width(this.#widths.heart) / width(this.#widths.chest)).toFixed(2) : null;
  }

  /** The patient's side and zone at a point, in words, or null where they are not known. The point is marked. */
  placeAt(point) {
    const inside = point && this.#given.sided && Math.min(point.x, point.y) >= 0 && Math.max(point.x, point.y) <= 1;
    this.#place = inside ? point : null;
    if (!inside) return null;
    const { midline, zone_edges: [upper, lower] } = this.#given.landmarks ?? USUAL;
    return `${point.x < midline ? "right" : "left"} ${point.y < upper ? "upper" : point.y < lower ? "mid" : "lower"} zone`;
  }

  /** What a drag from `start` does: a function of the pointer's place, or null if it is not the marks' drag. */
  dragFrom(start, toScreen, measuring) {
    const earlier = this.#rulers.slice(1 - MOST_RULERS);
    if (measuring && this.hasSpacing) return (end) => (this.#rulers = [...earlier, [start, end].map(({ x, y }) => [x, y])]);
    const pointer = toScreen.transformPoint(start);
    for (const line of this.showsRatio ? Object.values(this.#widths) : []) {
      for (const end of ["left", "right"]) {
        const handle = toScreen.transformPoint({ x: line[end], y: line.level });
        if (Math.hypot(handle.x - pointer.x, handle.y - pointer.y) > GRAB_PX * devicePixelRatio) continue;
        return ({ x, y }) => {
          this.#dragged = true;
          Object.assign(line, { [end]: x, level: y });
        };
      }
    }
    return null;
  }

  removeRuler() {
    this.#rulers = this.#rulers.slice(0, -1);
  }

  draw(context, toScreen) {
    const at = (x, y) => toScreen.transformPoint({ x, y });
    context.lineWidth = devicePixelRatio;
    context.strokeStyle = "#6cb2f0";
    for (const { left, right, level } of this.showsRatio ? Object.values(this.#widths) : []) stroke(context, at(left, level), at(right, level));
    context.strokeStyle = "#f0bd5e";
    context.fillStyle = context.strokeStyle;
    context.font = `${12 * devicePixelRatio}px sans-serif`;
    for (const ruler of this.#rulers) {
      const [from, to] = ruler.map((point) => at(...point));
      stroke(context, from, to);
      context.fillText(`${this.#millimetres(ruler).toFixed(1)} mm`, to.x + 8 * devicePixelRatio, to.y);
    }
    if (this.#place) ring(context, at(this.#place.x, this.#place.y), 12);
    const button = this.figure.querySelector(".pane-ratio");
    button.hidden = !this.showsRatio;
    button.textContent = this.ratio ? `CTR ${this.ratio}` : "Drag the ends of the two lines";
    const unit = this.#given.calibrated ? "mm" : "mm at the detector";
    this.figure.querySelector(".pane-ruler").textContent = this.length ? `${this.length.toFixed(1)} ${unit}` : "";
    this.#labelSides(at(0, 0.5), at(1, 0.5));
  }

  #millimetres([from, to]) {
    const { rows, columns } = this.figure.dataset;
    const [down, across] = this.#given.spacing;
    return Math.hypot((to[0] - from[0]) * columns * across, (to[1] - from[1]) * rows * down);
  }

  /** Each letter stands at the edge of the pane that its side of the patient faces, however the image is turned. */
  #labelSides(right, left) {
    const length = Math.hypot(left.x - right.x, left.y - right.y);
    for (const label of this.figure.querySelectorAll(".pane-side")) {
      const reach = (label.dataset.side === "L" ? 47 : -47) / length;
      label.textContent = this.#given.sided ? label.dataset.side : "";
      label.style.left = `${50 + reach * (left.x - right.x)}%`;
      label.style.top = `${50 + reach * (left.y - right.y)}%`;
    }
  }
}

function stroke(context, from, to) {
  context.beginPath();
  context.moveTo(from.x, from.y);
  context.lineTo(to.x, to.y);
  context.stroke();
  for (const end of [from, to]) ring(context, end, 4);
}

function ring(context, { x, y }, radius) {
  context.beginPath();
  context.arc(x, y, radius * devicePixelRatio, 0, 2 * Math.PI);
  context.stroke();
}
