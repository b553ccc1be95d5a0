// Everything that has a colour also has a shape, which lists, legends and maps share.

import { element, icon } from "./dom.js";

/** @import { State } from "./messages.js" */

/**
 * @typedef {object} Glyph
 * @property {string} label
 * @property {string} path SVG path data around the origin, pointing right.
 * @property {number} [reach] How far the path goes from the origin. Absent: 8 pixels.
 * @property {string} color A colour of theme.css.
 * @property {number} [stroke] The line's width. Absent: the shape is filled.
 * @property {boolean} [turns] Whether it shows a heading.
 */

/** @typedef {Exclude<State, "STATE_UNSPECIFIED"> | "SILENT"} Condition */

export const ARROW = "M7 0L-5.5 5.5L-2.5 0L-5.5-5.5Z";

/** @type {(radius: number) => string} */
export const circle = (r) => `M${r} 0A${r} ${r} 0 1 0 ${-r} 0A${r} ${r} 0 1 0 ${r} 0Z`;

/** @type {(radius: number) => string} */
export const cross = (r) => `M${-r} ${-r}L${r} ${r}M${r} ${-r}L${-r} ${r}`;

/** @type {(radius: number) => string} */
export const square = (r) => `M${-r} ${-r}H${r}V${r}H${-r}Z`;

/**
 * The most urgent first.
 * @type {Record<Condition, Glyph & {meaning: string}>}
 */
export const CONDITIONS = {
  STATE_LOST: {
    label: "Lost",
    path: cross(4.5),
    color: "bad",
    stroke: 3,
    meaning: "The measurements contradict this pose.",
  },
  STATE_SEARCHING: {
    label: "Searching",
    path: "M3-1.5A4.5 4.5 0 1 0-6-1.5A4.5 4.5 0 1 0 3-1.5M2 2L6 6",
    color: "accent",
    stroke: 2,
    meaning: "No place explains the measurements yet.",
  },
  STATE_AMBIGUOUS: {
    label: "Ambiguous",
    path: "M0-7L7 0L0 7L-7 0Z",
    color: "doubt",
    meaning: "The pose is the likeliest guess, but not sure. Driving on will decide.",
  },
  STATE_ODOMETRY_ONLY: {
    label: "Odometry only",
    path: ARROW,
    color: "warn",
    stroke: 1.75,
    turns: true,
    meaning: "The pose is less certain than the bound, or nothing has checked it of late.",
  },
  SILENT: {
    label: "Silent",
    path: "M-3-4.5V4.5M3-4.5V4.5",
    color: "muted",
    stroke: 2.5,
    meaning: "The robot has stopped sending. This is its last pose.",
  },
  STATE_TRACKING: {
    label: "Tracking",
    path: ARROW,
    color: "good",
    turns: true,
    meaning: "The place is sure, and the pose is within the bound.",
  },
};

/**
 * Whether the robot is near its pose. In the other states it may be anywhere on the map.
 * @type {(state: State) => boolean}
 */
export const isPlaced = (state) => state === "STATE_TRACKING" || state === "STATE_ODOMETRY_ONLY";

/** @type {(state: State) => Condition} */
export const conditionOf = (state) => (state === "STATE_UNSPECIFIED" ? "STATE_SEARCHING" : state);

/**
 * @param {Glyph} glyph
 * @returns {SVGSVGElement}
 */
export function glyphIcon(glyph) {
  const svg = icon(glyph.path);
  svg.style.color = `var(--${glyph.color})`;
  svg.style.fill = glyph.stroke ? "none" : "currentColor";
  svg.style.strokeWidth = String(glyph.stroke ?? 0);
  return svg;
}

/**
 * @param {Glyph} glyph
 * @returns {HTMLElement} The shape with its label.
 */
export function legendEntry(glyph) {
  return element("span", { class: "entry" }, glyphIcon(glyph), glyph.label);
}
