import { element } from "./dom.js";
import { onThemeChange } from "./theme.js";

/** A canvas that fills its parent, is drawn in CSS pixels, and is repainted only when asked. */
export class Surface {
  width = 0;
  height = 0;
  #canvas = element("canvas");
  #paint;
  #pending = false;

  /**
   * @param {HTMLElement} parent
   * @param {(context: CanvasRenderingContext2D) => void} paint
   */
  constructor(parent, paint) {
    this.#paint = paint;
    parent.append(this.#canvas);
    new ResizeObserver(() => {
      this.width = parent.clientWidth;
      this.height = parent.clientHeight;
      this.#repaint();
    }).observe(parent);
    onThemeChange(() => this.invalidate());
  }

  /** Repaints once, in the next frame. */
  invalidate() {
    if (this.#pending) return;
    this.#pending = true;
    requestAnimationFrame(() => {
      this.#pending = false;
      this.#repaint();
    });
  }

  #repaint() {
    const context = this.#canvas.getContext("2d");
    if (!context || !this.width || !this.height) return;
    const width = Math.round(this.width * devicePixelRatio);
    const height = Math.round(this.height * devicePixelRatio);
    if (this.#canvas.width !== width) this.#canvas.width = width;
    if (this.#canvas.height !== height) this.#canvas.height = height;
    context.reset();
    context.scale(devicePixelRatio, devicePixelRatio);
    context.lineJoin = context.lineCap = "round";
    context.textBaseline = "middle";
    context.font = "11px Inter, system-ui, sans-serif";
    this.#paint(context);
  }
}
