/** @import { Point } from "./messages.js" */

/** @typedef {{left: number, bottom: number, right: number, top: number}} Box In the map frame. */

const MIN_PIXELS_PER_M = 0.02;
const MAX_PIXELS_PER_M = 2000;

/**
 * @param {Iterable<Point>} points
 * @returns {Box | undefined} Undefined without points.
 */
export function boxAround(points) {
  const box = { left: Infinity, bottom: Infinity, right: -Infinity, top: -Infinity };
  for (const { x_m, y_m } of points) {
    box.left = Math.min(box.left, x_m);
    box.right = Math.max(box.right, x_m);
    box.bottom = Math.min(box.bottom, y_m);
    box.top = Math.max(box.top, y_m);
  }
  return box.left <= box.right ? box : undefined;
}

/**
 * Where the map frame lies on the screen. Positions are projected here, in double precision,
 * because a canvas's own transform is too coarse far from the origin.
 */
export class Camera {
  /** @type {Point} */
  centre = { x_m: 0, y_m: 0 };
  /** Pixels per metre. */
  scale = 20;
  width = 0;
  height = 0;

  /** @type {(x_m: number) => number} */
  x(x_m) {
    return this.width / 2 + (x_m - this.centre.x_m) * this.scale;
  }

  /** @type {(y_m: number) => number} */
  y(y_m) {
    return this.height / 2 - (y_m - this.centre.y_m) * this.scale;
  }

  /** @type {(x: number, y: number) => Point} */
  pointAt(x, y) {
    return {
      x_m: this.centre.x_m + (x - this.width / 2) / this.scale,
      y_m: this.centre.y_m - (y - this.height / 2) / this.scale,
    };
  }

  /** @type {(point: Point, margin: number) => boolean} */
  sees(point, margin) {
    const [x, y] = [this.x(point.x_m), this.y(point.y_m)];
    return x > -margin && x < this.width + margin && y > -margin && y < this.height + margin;
  }

  /** @type {(dx: number, dy: number) => void} */
  pan(dx, dy) {
    this.centre = this.pointAt(this.width / 2 - dx, this.height / 2 - dy);
  }

  /**
   * Keeps the pixel (x, y) in place.
   * @param {number} factor
   */
  zoom(factor, x = this.width / 2, y = this.height / 2) {
    const anchor = this.pointAt(x, y);
    this.scale = Math.min(Math.max(this.scale * factor, MIN_PIXELS_PER_M), MAX_PIXELS_PER_M);
    this.pan(x - this.x(anchor.x_m), y - this.y(anchor.y_m));
  }

  /** @param {Box} box */
  fit({ left, bottom, right, top }) {
    this.centre = { x_m: (left + right) / 2, y_m: (bottom + top) / 2 };
    // The larger margin keeps the map clear of the toolbar and the legend.
    const across = Math.max(this.width - 48, 50) / Math.max(right - left, 1);
    const down = Math.max(this.height - 112, 50) / Math.max(top - bottom, 1);
    this.scale = Math.min(across, down);
  }
}
