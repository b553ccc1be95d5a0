import { byId, isPressed, onToggle, setPressed } from "../common/dom.js";
import { boxAround } from "../common/camera.js";
import { distance } from "../common/painter.js";

/** @import { MapView } from "../common/map_view.js" */
/** @import { Point, Polygon } from "../common/messages.js" */
/** @import { Painter } from "../common/painter.js" */

/** Also the least width and height of an area, below which it is a slip of the hand. */
const VERTEX_SPACING_PIXELS = 8;

/** @type {(a: Point, b: Point) => Point[]} */
const rectangle = (a, b) => [a, { ...a, x_m: b.x_m }, b, { ...b, x_m: a.x_m }];

/**
 * Short numbers let a long outline fit in a request.
 * @type {(point: Point) => Point}
 */
const toMillimetres = ({ x_m, y_m }) => ({ x_m: +x_m.toFixed(3), y_m: +y_m.toFixed(3) });

/** Lets the operator draw areas on a map, as rectangles or freehand. */
export class AreaTool {
  /** @type {Polygon[]} */
  areas = [];
  /**
   * The one under the pointer.
   * @type {Point[]}
   */
  #sketch = [];
  #views;
  #onChange;
  #rectangle = byId("draw-rectangle", HTMLButtonElement);
  #freehand = byId("draw-freehand", HTMLButtonElement);
  #clear = byId("clear-areas", HTMLButtonElement);

  /**
   * @param {MapView[]} views With one camera.
   * @param {() => void} onChange
   */
  constructor(views, onChange) {
    this.#views = views;
    this.#onChange = onChange;
    for (const button of [this.#rectangle, this.#freehand]) {
      onToggle(button, () => this.#take(isPressed(button) ? button : undefined));
    }
    this.#clear.addEventListener("click", () => this.clear());
    addEventListener("keydown", (event) => {
      if (event.key === "Escape") this.#take(undefined);
    });
  }

  /** @param {boolean} enabled */
  enable(enabled) {
    this.#rectangle.disabled = this.#freehand.disabled = !enabled;
    this.#clear.disabled = !this.areas.length;
  }

  clear() {
    this.areas = [];
    this.#take(undefined);
  }

  /** @param {Painter} painter */
  paint(painter) {
    for (const vertices of [...this.areas.map((area) => area.vertices), this.#sketch]) {
      painter.polygon(vertices, "text", { color: "text", dash: [5, 4] }, 0.06);
    }
  }

  /** @param {HTMLElement | undefined} tool */
  #take(tool) {
    for (const button of [this.#rectangle, this.#freehand]) setPressed(button, button === tool);
    byId("maps").classList.toggle("aiming", Boolean(tool));
    this.#sketch = [];
    for (const view of this.#views) {
      view.tool = tool && ((from, to, done) => this.#dragged(from, to, done));
      view.invalidate();
    }
    this.#onChange();
  }

  /** @type {(from: Point, to: Point, done: boolean) => void} */
  #dragged(from, to, done) {
    const spacing_m = VERTEX_SPACING_PIXELS / this.#views[0].camera.scale;
    if (isPressed(this.#rectangle)) {
      this.#sketch = rectangle(from, to);
    } else {
      if (this.#sketch[0] !== from) this.#sketch = [from];
      if (distance(this.#sketch[this.#sketch.length - 1], to) >= spacing_m) this.#sketch.push(to);
    }
    for (const view of this.#views) view.invalidate();
    if (!done) return;
    const box = this.#sketch.length >= 3 && boxAround(this.#sketch);
    if (box && Math.min(box.right - box.left, box.top - box.bottom) >= spacing_m) {
      this.areas.push({ vertices: this.#sketch.map(toMillimetres) });
      this.#take(undefined);
    }
    this.#sketch = [];
  }
}
