// One image on one canvas: its window, zoom, pan and orientation, and the mouse that changes them.

import { Marks } from "./marks.js";
import { WHITE, applyWindow, resample } from "./raster.js";

const ZOOM_LIMITS = [0.25, 40];
const NARROWEST_WINDOW = 64;
const CLICK_PX = 4;

/**
 * The windows of the keys 1 to 4. Radiographs have no absolute units, so each runs between two
 * quantiles of the image's own values. The standard one is the whole range, as the file meant it.
 */
export const PRESETS = { standard: null, lung: [0.01, 0.65], mediastinum: [0.4, 0.998], bone: [0.12, 0.97] };

const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

export class Pane {
  /** The panes that take this one's zoom, pan and window. */
  linked = [];
  #raster = null;
  #heat = null;
  #values = null;
  #frame = 0;
  #observer;

  /** `figure` holds a canvas, and gives the image's size in `data-rows` and `data-columns`. */
  constructor(figure) {
    this.figure = figure;
    this.canvas = figure.querySelector("canvas");
    this.aspect = figure.dataset.columns / figure.dataset.rows;
    this.marks = new Marks(figure);
    this.reset();
    this.#listen();
    this.#observer = new ResizeObserver(() => this.redraw(true));
    this.#observer.observe(this.canvas);
  }

  close() {
    this.#observer.disconnect();
    cancelAnimationFrame(this.#frame);
  }

  show(raster) {
    this.#raster = raster;
    this.redraw(true);
  }

  /** `grid` is rows of values over 0-1 that cover the whole image, or null for no overlay. */
  setHeatMap(grid, finding) {
    this.#heat = grid && heatImage(grid);
    this.figure.querySelector(".pane-heat").textContent = grid ? `${finding}: where the model looked` : "";
    this.redraw();
  }

  reset() {
    this.orientation = new DOMMatrix();
    this.inverted = false;
    this.preset("standard");
    this.fit();
  }

  fit() {
    this.zoom = 1;
    this.offset = { x: 0, y: 0 };
    this.#moved();
  }

  /** One image pixel to one screen pixel. */
  actualSize() {
    if (this.#raster) this.zoomBy(this.#raster.rows / (this.#fitHeight() * this.zoom));
  }

  /** `about` stays in place; it is in canvas pixels from the centre. */
  zoomBy(factor, about = { x: 0, y: 0 }) {
    const applied = clamp(this.zoom * factor, ...ZOOM_LIMITS) / this.zoom;
    this.zoom *= applied;
    this.offset = {
      x: about.x + (this.offset.x - about.x) * applied,
      y: about.y + (this.offset.y - about.y) * applied,
    };
    this.#moved();
  }

  /** Turn or mirror what is on screen, about the centre, so that the same anatomy stays in view. */
  orient(change) {
    const { x, y } = change.transformPoint(this.offset);
    this.offset = { x, y };
    this.orientation = change.multiply(this.orientation);
    this.#moved();
  }

  invert() {
    this.inverted = !this.inverted;
    this.#changed();
  }

  preset(name) {
    const [black, white] = (PRESETS[name] && this.#raster?.quantiles(PRESETS[name])) ?? [0, WHITE];
    this.centre = (black + white) / 2;
    this.width = Math.max(white - black, NARROWEST_WINDOW);
    this.#changed();
  }

  follow({ zoom, offset, centre, width, inverted }) {
    const moved = zoom !== this.zoom || offset !== this.offset;
    Object.assign(this, { zoom, offset, centre, width, inverted });
    this.redraw(moved);
  }

  redraw(moved = false) {
    if (moved) this.#values = null;
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => this.#draw());
  }

  #listen() {
    const canvas = this.canvas;
    canvas.addEventListener("contextmenu", (event) => event.preventDefault());
    canvas.addEventListener("pointerdown", (down) => {
      canvas.setPointerCapture(down.pointerId);
      const pans = down.button !== 0 || down.shiftKey || this.figure.closest("[data-tool=pan]");
      const drags = !pans && this.marks.dragFrom(this.#onImage(down), this.#toScreen(), this.figure.closest("[data-tool=ruler]"));
      const places = !pans && !drags && this.figure.matches(".active:not(.prior)");
      let last = down;
      canvas.onpointermove = (move) => {
        const [dx, dy] = [move.clientX - last.clientX, move.clientY - last.clientY];
        if (last === down && Math.hypot(dx, dy) < CLICK_PX) return;
        last = move;
        if (pans) return this.#pan(dx, dy);
        if (!drags) return this.#window(dx, dy);
        drags(this.#onImage(move));
        this.redraw();
      };
      canvas.onpointerup = () => drags && last !== down && this.measured();
      canvas.onclick = (click) => places && last === down && this.#place(click.detail === 1 ? this.#onImage(click) : null);
    });
    canvas.addEventListener("lostpointercapture", () => (canvas.onpointermove = null));
    canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
  }

  #onImage({ offsetX, offsetY }) {
    return this.#toScreen().inverse().transformPoint({ x: offsetX * devicePixelRatio, y: offsetY * devicePixelRatio });
  }

  /** Tell the page that the reader has changed a ruler or the ratio's lines. */
  measured() {
    this.figure.dispatchEvent(new CustomEvent("measured", { bubbles: true, detail: this.marks.drawn }));
    this.redraw();
  }

  /** Tell the page the side and zone that were clicked. A double click takes it back. */
  #place(point) {
    this.figure.dispatchEvent(new CustomEvent("placed", { bubbles: true, detail: this.marks.placeAt(point) }));
    this.redraw();
  }

  #wheel(event) {
    event.preventDefault();
    const about = {
      x: event.offsetX * devicePixelRatio - this.canvas.width / 2,
      y: event.offsetY * devicePixelRatio - this.canvas.height / 2,
    };
    this.zoomBy(Math.exp(-clamp(event.deltaY, -120, 120) / 600), about);
  }

  #pan(dx, dy) {
    this.offset = { x: this.offset.x + dx * devicePixelRatio, y: this.offset.y + dy * devicePixelRatio };
    this.#moved();
  }

  #window(dx, dy) {
    this.width = clamp(this.width * Math.exp(dx / 300), NARROWEST_WINDOW, 4 * WHITE);
    this.centre = clamp(this.centre + (dy * this.width) / 500, 0, WHITE);
    this.#changed();
  }

  /** The image's height, in canvas pixels, at which it just fits. */
  #fitHeight() {
    const { width, height } = this.canvas;
    const sideways = Math.abs(this.orientation.b) > 0.5;
    return sideways ? Math.min(width, height / this.aspect) : Math.min(height, width / this.aspect);
  }

  /** From the unit square of the image to canvas pixels. */
  #toScreen() {
    const height = this.#fitHeight() * this.zoom;
    return new DOMMatrix()
      .translate(this.canvas.width / 2 + this.offset.x, this.canvas.height / 2 + this.offset.y)
      .multiply(this.orientation)
      .scale(height * this.aspect, height)
      .translate(-0.5, -0.5);
  }

  #moved() {
    this.#values = null;
    this.#changed();
  }

  #changed() {
    this.redraw();
    for (const pane of this.linked) pane.follow(this);
  }

  #draw() {
    const canvas = this.canvas;
    const width = Math.round(canvas.clientWidth * devicePixelRatio);
    const height = Math.round(canvas.clientHeight * devicePixelRatio);
    if (!this.#raster || !width || !height) return;
    if (canvas.width !== width || canvas.height !== height) {
      Object.assign(canvas, { width, height });
      this.#values = null;
    }
    const toScreen = this.#toScreen();
    this.#values ??= resample(this.#raster, toScreen.inverse(), width, height);
    const context = canvas.getContext("2d");
    const picture = context.createImageData(width, height);
    applyWindow(this.#values, this, picture.data);
    context.putImageData(picture, 0, 0);
    if (this.#heat) {
      context.setTransform(toScreen);
      context.drawImage(this.#heat, 0, 0, 1, 1);
      context.resetTransform();
    }
    this.marks.draw(context, toScreen);
    this.#annotate();
  }

  /** A mirrored image swaps the patient's sides, so it is always said. */
  #annotate() {
    const { a, b, c, d } = this.orientation;
    const mirrored = a * d - b * c < 0;
    const turned = a < 0.5 && !mirrored;
    const changes = [mirrored && "MIRRORED", turned && "ROTATED", this.inverted && "INVERTED"];
    const scale = Math.round((100 * this.#fitHeight() * this.zoom) / this.#raster.rows);
    this.figure.querySelector(".pane-changes").textContent = changes.filter(Boolean).join(" · ");
    this.figure.querySelector(".pane-window").textContent =
      `W ${Math.round(this.width)}  L ${Math.round(this.centre)}  ${scale}%`;
    this.figure.dataset.state = "shown";
  }
}

/** Amber where attention is high, clear where it is low, so that the anatomy stays readable. */
function heatImage(grid) {
  const canvas = new OffscreenCanvas(grid[0].length, grid.length);
  const picture = new ImageData(canvas.width, canvas.height);
  picture.data.set(grid.flat().flatMap((value) => [255, 190 - 130 * value, 30, 150 * value]));
  canvas.getContext("2d").putImageData(picture, 0, 0);
  return canvas;
}
