import { Camera } from "./camera.js";
import { element, iconButton } from "./dom.js";
import { roundUp } from "./format.js";
import { Painter, distance } from "./painter.js";
import { Surface } from "./surface.js";
import { color } from "./theme.js";

/** @import { Backdrop } from "./backdrop.js" */
/** @import { Box } from "./camera.js" */
/** @import { Point } from "./messages.js" */

/** A press that moves fewer pixels than this is a tap. */
const TAP_SLOP = 5;

/** A map that pans and zooms by mouse, touch and keyboard, with a layer on top for what moves. */
export class MapView {
  camera = new Camera();
  /**
   * Takes over dragging while it is set.
   * @type {((from: Point, to: Point, done: boolean) => void) | undefined}
   */
  tool;
  /** @type {((point: Point) => void) | undefined} */
  onTap;
  /**
   * Called when the user moves the view.
   * @type {(() => void) | undefined}
   */
  onPan;
  /** @type {Backdrop | undefined} */
  #backdrop;
  /** @type {Box | undefined} */
  #home;
  /** Whether to keep the whole map in view as the window changes. */
  #atHome = true;
  /**
   * The views that share the camera.
   * @type {MapView[]}
   */
  #linked = [this];
  #below;
  #above;
  /** @type {Map<number, {x: number, y: number}>} */
  #pointers = new Map();
  /** @type {{from: Point, travel: number} | undefined} */
  #press;

  /**
   * @param {HTMLElement} parent
   * @param {(painter: Painter) => void} paint Draws what moves.
   */
  constructor(parent, paint) {
    const label = "Map. Drag to pan; scroll, pinch or press plus and minus to zoom.";
    const area = element("div", { class: "map", tabindex: "0", role: "img", "aria-label": label });
    this.#below = new Surface(area, (context) => this.#paintBackdrop(context));
    this.#above = new Surface(area, (context) => {
      paint(new Painter(context, this.camera));
      this.#paintScaleBar(context);
    });
    const buttons = [
      iconButton("Zoom in", "M-5 0H5M0-5V5", () => this.#zoom(1.6)),
      iconButton("Zoom out", "M-5 0H5", () => this.#zoom(1 / 1.6)),
      iconButton("Show the whole map", "M-6-2V-6H-2M2-6H6V-2M6 2V6H2M-2 6H-6V2", () => {
        this.onPan?.();
        this.showAll();
      }),
    ];
    parent.prepend(area, element("div", { class: "zoom" }, ...buttons));
    this.#listen(area);
  }

  /**
   * @param {Backdrop | undefined} backdrop
   * @param {Box | undefined} home What "the whole map" is.
   */
  setBackdrop(backdrop, home = backdrop?.bounds) {
    this.replaceBackdrop(backdrop, home);
    this.showAll();
  }

  /**
   * For a map in the same frame: the view stays where the user has moved it.
   * @param {Backdrop | undefined} backdrop
   * @param {Box | undefined} home
   */
  replaceBackdrop(backdrop, home = backdrop?.bounds) {
    this.#backdrop = backdrop;
    this.#home = home;
    this.#moved(this.#atHome);
  }

  /**
   * Makes a view of the same size pan and zoom with this one.
   * @param {MapView} other
   */
  link(other) {
    other.camera = this.camera;
    other.#linked = this.#linked;
    this.#linked.push(other);
  }

  showAll() {
    this.#moved(true);
  }

  /** @param {Point} centre */
  lookAt(centre, scale = this.camera.scale) {
    this.camera.centre = centre;
    this.camera.scale = scale;
    this.#moved();
  }

  /**
   * Pans only when the point nears the edge, so that the map mostly stands still.
   * @param {Point} point
   */
  keepInView(point) {
    const { width, height } = this.camera;
    if (!this.#atHome && !this.camera.sees(point, -Math.min(width, height) / 5)) this.lookAt(point);
  }

  /** Repaints what moves. */
  invalidate() {
    this.#above.invalidate();
  }

  #moved(atHome = false) {
    for (const view of this.#linked) {
      view.#atHome = atHome;
      view.#below.invalidate();
      view.#above.invalidate();
    }
  }

  /** @type {(factor: number, x?: number, y?: number) => void} */
  #zoom(factor, x, y) {
    this.camera.zoom(factor, x, y);
    this.#moved();
  }

  /** @type {(dx: number, dy: number) => void} */
  #pan(dx, dy) {
    this.camera.pan(dx, dy);
    this.onPan?.();
    this.#moved();
  }

  /** @param {CanvasRenderingContext2D} context */
  #paintBackdrop(context) {
    this.camera.width = this.#below.width;
    this.camera.height = this.#below.height;
    if (this.#atHome && this.#home) this.camera.fit(this.#home);
    this.#backdrop?.draw(new Painter(context, this.camera));
  }

  /** @param {CanvasRenderingContext2D} context */
  #paintScaleBar(context) {
    const length_m = roundUp(40 / this.camera.scale);
    const [right, y] = [this.camera.width - 16, this.camera.height - 14];
    const left = right - length_m * this.camera.scale;
    context.strokeStyle = context.fillStyle = color("muted");
    context.lineWidth = 1.5;
    context.stroke(new Path2D(`M${left} ${y - 4}V${y}H${right}V${y - 4}`));
    context.textAlign = "center";
    context.fillText(`${Number(length_m.toPrecision(1))} m`, (left + right) / 2, y - 9);
  }

  /** @param {HTMLElement} area */
  #listen(area) {
    /** @type {(event: WheelEvent) => void} */
    const scroll = (event) => {
      event.preventDefault();
      // A pinch on a touchpad arrives as small steps with the control key.
      const rate = event.ctrlKey ? 0.01 : 0.002;
      const step = Math.min(Math.max(-event.deltaY * rate, -0.5), 0.5);
      this.#zoom(Math.exp(step), event.offsetX, event.offsetY);
    };
    area.addEventListener("wheel", scroll, { passive: false });
    area.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      area.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, { x: event.offsetX, y: event.offsetY });
      const from = this.camera.pointAt(event.offsetX, event.offsetY);
      this.#press = this.#pointers.size === 1 ? { from, travel: 0 } : undefined;
    });
    area.addEventListener("pointermove", (event) => this.#drag(event));
    area.addEventListener("pointercancel", (event) => this.#pointers.delete(event.pointerId));
    area.addEventListener("pointerup", (event) => {
      if (!this.#pointers.delete(event.pointerId) || !this.#press) return;
      const to = this.camera.pointAt(event.offsetX, event.offsetY);
      if (this.tool) this.tool(this.#press.from, to, true);
      else if (this.#press.travel < TAP_SLOP) this.onTap?.(to);
    });
    area.addEventListener("keydown", (event) => {
      if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
      /** @type {Record<string, (() => void) | undefined>} */
      const keys = {
        "+": () => this.#zoom(1.6),
        "=": () => this.#zoom(1.6),
        "-": () => this.#zoom(1 / 1.6),
        ArrowLeft: () => this.#pan(60, 0),
        ArrowRight: () => this.#pan(-60, 0),
        ArrowUp: () => this.#pan(0, 60),
        ArrowDown: () => this.#pan(0, -60),
      };
      keys[event.key]?.();
      if (keys[event.key]) event.preventDefault();
    });
  }

  /** @param {PointerEvent} event */
  #drag({ pointerId, offsetX: x, offsetY: y }) {
    const last = this.#pointers.get(pointerId);
    if (!last) return;
    this.#pointers.set(pointerId, { x, y });
    const other = [...this.#pointers].find(([id]) => id !== pointerId)?.[1];
    if (other) {
      const pivot = this.camera.pointAt(other.x, other.y);
      const before = distance(pivot, this.camera.pointAt(last.x, last.y));
      const after = distance(pivot, this.camera.pointAt(x, y));
      if (before > 0) this.#zoom(after / before, other.x, other.y);
    } else if (this.tool && this.#press) {
      this.tool(this.#press.from, this.camera.pointAt(x, y), false);
    } else {
      if (this.#press) this.#press.travel += Math.hypot(x - last.x, y - last.y);
      if (!this.#press || this.#press.travel >= TAP_SLOP) this.#pan(x - last.x, y - last.y);
    }
  }
}
