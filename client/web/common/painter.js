import { spriteOf } from "./sprites.js";
import { color } from "./theme.js";

/** @import { Camera } from "./camera.js" */
/** @import { Glyph } from "./glyphs.js" */
/** @import { Covariance, Point, Pose } from "./messages.js" */
/** @import { Style } from "./sprites.js" */

/** @typedef {{color: string, width?: number, dash?: number[], alpha?: number}} Pen */

/** The Mahalanobis distance that holds 95 % of a Gaussian in the plane. */
const SIGMAS_95 = 2.4477;

/**
 * @param {Covariance} covariance
 * @returns {{major_m: number, minor_m: number, angle_rad: number}} The 95 % ellipse's half axes.
 */
export function ellipseOf({ xx, xy, yy }) {
  const [mean, swing] = [(xx + yy) / 2, Math.hypot((xx - yy) / 2, xy)];
  return {
    major_m: SIGMAS_95 * Math.sqrt(Math.max(mean + swing, 0)),
    minor_m: SIGMAS_95 * Math.sqrt(Math.max(mean - swing, 0)),
    angle_rad: Math.atan2(2 * xy, xx - yy) / 2,
  };
}

/** @type {(frame: Pose, x_m: number, y_m: number) => Point} */
export function pointIn(frame, x_m, y_m) {
  const [cos, sin] = [Math.cos(frame.yaw_rad), Math.sin(frame.yaw_rad)];
  return { x_m: frame.x_m + cos * x_m - sin * y_m, y_m: frame.y_m + sin * x_m + cos * y_m };
}

/** @type {(a: Point, b: Point) => number} */
export const distance = (a, b) => Math.hypot(a.x_m - b.x_m, a.y_m - b.y_m);

/** Draws things of the map frame. Line widths and glyphs keep their size at every zoom. */
export class Painter {
  /**
   * Boxes of the screen that a label must not cover.
   * @type {{x: number, y: number, halfWidth: number, halfHeight: number}[]}
   */
  #taken = [];

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Camera} camera
   */
  constructor(context, camera) {
    this.context = context;
    this.camera = camera;
  }

  /**
   * Strokes the present path.
   * @param {Pen} pen
   */
  stroke(pen) {
    const { context } = this;
    context.save();
    context.strokeStyle = color(pen.color);
    context.lineWidth = pen.width ?? 1.5;
    context.globalAlpha *= pen.alpha ?? 1;
    context.setLineDash(pen.dash ?? []);
    context.stroke();
    context.restore();
  }

  /**
   * Fills the present path.
   * @param {string} name
   */
  fill(name, alpha = 1) {
    const { context } = this;
    context.save();
    context.fillStyle = color(name);
    context.globalAlpha *= alpha;
    context.fill();
    context.restore();
  }

  /**
   * Begins a path through the points, with a gap at each step longer than `max_step_m`.
   * @param {Point[]} points
   */
  trace(points, max_step_m = Infinity) {
    const { context, camera } = this;
    context.beginPath();
    let [lastX, lastY] = [NaN, NaN];
    points.forEach((point, i) => {
      const [x, y] = [camera.x(point.x_m), camera.y(point.y_m)];
      if (i === 0 || distance(points[i - 1], point) > max_step_m) context.moveTo(x, y);
      else if (Math.abs(x - lastX) + Math.abs(y - lastY) >= 1) context.lineTo(x, y);
      else return;
      [lastX, lastY] = [x, y];
    });
  }

  /**
   * @param {Point[]} vertices
   * @param {string} fill
   * @param {Pen} pen
   */
  polygon(vertices, fill, pen, alpha = 1) {
    this.trace(vertices);
    this.context.closePath();
    this.fill(fill, alpha);
    this.stroke(pen);
  }

  /**
   * The region that holds the position with 95 % probability.
   * @param {Point} mean
   * @param {Covariance} covariance
   * @param {Pen} pen
   */
  ellipse(mean, covariance, pen) {
    const { context, camera } = this;
    const { major_m, minor_m, angle_rad } = ellipseOf(covariance);
    const [major, minor] = [major_m * camera.scale, minor_m * camera.scale];
    context.beginPath();
    context.ellipse(camera.x(mean.x_m), camera.y(mean.y_m), major, minor, -angle_rad, 0, 7);
    this.fill(pen.color, 0.07);
    this.stroke(pen);
  }

  /**
   * @param {Glyph} glyph
   * @param {Point & {yaw_rad?: number}} at
   * @param {Style} style
   */
  glyph(glyph, at, style = {}) {
    const { context, camera } = this;
    if (!camera.sees(at, 30)) return;
    const sprite = spriteOf(glyph, at.yaw_rad ?? 0, style);
    const ratio = devicePixelRatio;
    // On whole device pixels, or it would blur.
    const left = Math.round(camera.x(at.x_m) * ratio - sprite.width / 2) / ratio;
    const top = Math.round(camera.y(at.y_m) * ratio - sprite.height / 2) / ratio;
    context.drawImage(sprite, left, top, sprite.width / ratio, sprite.height / ratio);
  }

  /**
   * Keeps later labels off a point.
   * @type {(at: Point, radius: number) => void}
   */
  reserve(at, radius) {
    const [x, y] = [this.camera.x(at.x_m), this.camera.y(at.y_m)];
    this.#taken.push({ x, y, halfWidth: radius, halfHeight: radius });
  }

  /**
   * Text centred `below` pixels under a point, or as far above it, or left out if both are taken.
   * @param {string} text
   * @param {Point} at
   * @param {number} below
   */
  label(text, at, below, name = "text") {
    const { context, camera } = this;
    if (!camera.sees(at, 100)) return;
    const shown = text.length > 24 ? `${text.slice(0, 23)}…` : text;
    const [halfWidth, halfHeight] = [context.measureText(shown).width / 2 + 2, 7];
    const x = camera.x(at.x_m);
    const y = [camera.y(at.y_m) + below, camera.y(at.y_m) - below].find((row) =>
      this.#taken.every(
        (box) =>
          Math.abs(box.x - x) >= box.halfWidth + halfWidth ||
          Math.abs(box.y - row) >= box.halfHeight + halfHeight,
      ),
    );
    if (y === undefined) return;
    this.#taken.push({ x, y, halfWidth, halfHeight });
    context.textAlign = "center";
    context.strokeStyle = color("floor");
    context.lineWidth = 3;
    context.strokeText(shown, x, y);
    context.fillStyle = color(name);
    context.fillText(shown, x, y);
  }
}
