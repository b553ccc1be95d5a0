// Glyphs as ready-made pictures. Copying a thousand is many times faster than stroking them.

import { element } from "./dom.js";
import { color } from "./theme.js";

/** @import { Glyph } from "./glyphs.js" */

/** @typedef {{size?: number, halo?: boolean}} Style A halo sets it off from what lies beneath. */

const HEADINGS = 120;

/** @type {Map<string, HTMLCanvasElement>} */
const sprites = new Map();

/**
 * @param {Glyph} glyph
 * @param {number} yaw_rad
 * @param {Style} style
 * @returns {HTMLCanvasElement} In device pixels, with the glyph's origin at its centre.
 */
export function spriteOf(glyph, yaw_rad, { size = 1, halo = false }) {
  const step = (2 * Math.PI) / HEADINGS;
  const heading = glyph.turns ? Math.round(yaw_rad / step) % HEADINGS : 0;
  const scale = size * devicePixelRatio;
  const key = `${glyph.path} ${color(glyph.color)} ${glyph.stroke} ${scale} ${halo} ${heading}`;
  const sprite = sprites.get(key) ?? draw(glyph, heading * step, scale, halo);
  sprites.set(key, sprite);
  return sprite;
}

/** @type {(glyph: Glyph, yaw_rad: number, scale: number, halo: boolean) => HTMLCanvasElement} */
function draw({ path, color: name, stroke = 0, reach = 8 }, yaw_rad, scale, halo) {
  const half = Math.ceil((reach + 3) * scale);
  const canvas = element("canvas", { width: `${2 * half}`, height: `${2 * half}` });
  const context = canvas.getContext("2d");
  if (!context) return canvas;
  const shape = new Path2D(path);
  context.setTransform(scale, 0, 0, scale, half, half);
  context.rotate(-yaw_rad);
  context.lineJoin = context.lineCap = "round";
  if (halo) {
    context.strokeStyle = color("floor");
    context.lineWidth = stroke + 3;
    context.stroke(shape);
  }
  context.fillStyle = context.strokeStyle = color(name);
  context.lineWidth = stroke;
  if (stroke) context.stroke(shape);
  else context.fill(shape);
  return canvas;
}
