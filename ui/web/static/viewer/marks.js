// What is drawn over one film: its sides, the ruler and the cardiothoracic ratio. All places are fractions of the image.

const GRAB_PX = 14;
const USUAL = { midline: 0.5, zone_edges: [0.36, 0.55] };
const UNMEASURED = { heart: { left: 0.36, right: 0.7, level: 0.62 }, chest: { left: 0.12, right: 0.88, level: 0.7 } };

export class Marks {
  showsRatio = false;
  #given;
  #widths;
  #measured = false;
  #dragged = false;
  #ruler = null;
  #place = null;

  constructor(figure) {
    this.figure = figure;
    this.update();
  }

  /** Take what the server says of the image. Lines that the reader has dragged stay. */
  update() {
    this.#given = JSON.parse(this.figure.querySelector("figcaption").dataset.marks);
    if (this.#dragged) return;
    const { heart, chest } = this.#given.landmarks ?? {};
    if (Boolean(heart) !== this.#measured) this.showsRatio = this.#measured = Boolean(heart);
    this.#widths = structuredClone(heart ? { heart, chest } : UNMEASURED);
  }

  get kind() {
    return this.#given.kind;
  }

  get hasSpacing() {
    return Boolean(this.#given.spacing);
  }

  /** Null until the model or the reader has placed the lines. */
  get ratio() {
    const width = ({ left, right }) => Math.abs(right - left);
    return this.#measured || this.#dragged ? (width(this.#widths.heart) / width(this.#widths.chest)).toFixed(2) : null;
  }

  /** The patient's side and zone at a point, in words, or null where they are not known. The point is marked. */
  placeAt(point) {
    const inside = point && this.#given.sided && Math.min(point.x, point.y) >= 0 && Math.max(point.x, point.y) <= 1;
    this.#place = inside ? point : null;
    if (!inside) return null;
    const { midline, zone_edges: [upper, lower] } = this.#given.landmarks ?? USUAL;
    return `${point.x < midline ? "right" : "left"} ${point.y < upper ? "upper" : point.y < lower ? "middle" : "lower"}`;
  }

  /** What a drag from `start` does: a function of the pointer's place, or null if it is not the marks' drag. */
  dragFrom(start, toScreen, measuring) {
    if (measuring && this.hasSpacing) return (end) => (this.#ruler = [start, end]);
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

  clearRuler() {
    this.#ruler = null;
  }

  draw(context, toScreen) {
    const at = (x, y) => toScreen.transformPoint({ x, y });
    context.lineWidth = devicePixelRatio;
    context.strokeStyle = "#6cb2f0";
    for (const { left, right, level } of this.showsRatio ? Object.values(this.#widths) : []) stroke(context, at(left, level), at(right, level));
    context.strokeStyle = "#f0bd5e";
    if (this.#ruler) stroke(context, ...this.#ruler.map(({ x, y }) => at(x, y)));
    if (this.#place) ring(context, at(this.#place.x, this.#place.y), 12);
    const button = this.figure.querySelector(".pane-ratio");
    button.hidden = !this.showsRatio;
    button.textContent = this.ratio ? `CTR ${this.ratio}` : "Drag the ends of the two lines";
    this.figure.querySelector(".pane-ruler").textContent = this.#ruler ? `${this.#millimetres().toFixed(1)} mm` : "";
    this.#labelSides(at(0, 0.5), at(1, 0.5));
  }

  #millimetres() {
    const [from, to] = this.#ruler;
    const { rows, columns } = this.figure.dataset;
    const [down, across] = this.#given.spacing;
    return Math.hypot((to.x - from.x) * columns * across, (to.y - from.y) * rows * down);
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
  [from, to].forEach((end) => ring(context, end, 4));
}

function ring(context, { x, y }, radius) {
  context.beginPath();
  context.arc(x, y, radius * devicePixelRatio, 0, 2 * Math.PI);
  context.stroke();
}
