// Draws one robot's belief on the map.

import { formatShare } from "../common/format.js";
import { circle, cross, legendEntry, square } from "../common/glyphs.js";
import { pointIn } from "../common/painter.js";
import { color } from "../common/theme.js";

/** @import { Glyph } from "../common/glyphs.js" */
/** @import { BeamClass, Belief, Particles, Point, Pose } from "../common/messages.js" */
/** @import { Painter } from "../common/painter.js" */

/** @type {Glyph} */
export const PARTICLE = { label: "Particle", path: circle(2.5), color: "accent" };

/** @type {Record<BeamClass, Glyph>} */
export const BEAMS = {
  BEAM_CLASS_HIT: { label: "Hit", path: circle(1.9), color: "good" },
  BEAM_CLASS_BLOCKED: { label: "Blocked", path: square(2.2), color: "warn", stroke: 1.3 },
  BEAM_CLASS_THROUGH_WALL: { label: "Through a wall", path: cross(2.5), color: "bad", stroke: 1.4 },
  BEAM_CLASS_UNMAPPED: { label: "Unmapped", path: circle(1.8), color: "muted", stroke: 1 },
};

/** @type {Glyph} */
const RIVAL = { label: "Rival", path: circle(12), color: "doubt", stroke: 1, reach: 12 };
const POINTER = { label: "Heading", path: "M22 0L12-6A13 13 0 0 1 12 6Z", reach: 22, turns: true };

/** A lighter cluster is a few stray particles. */
export const MIN_RIVAL_SHARE = 0.01;

/**
 * @param {HTMLElement} legend
 * @param {Glyph[]} glyphs
 */
export function showLegend(legend, glyphs) {
  const key = glyphs.map((glyph) => glyph.label + glyph.color).join();
  if (legend.dataset.key !== key) legend.replaceChildren(...glyphs.map(legendEntry));
  legend.dataset.key = key;
}

/**
 * Each is a drop that points along its heading. Its area and opacity follow its weight.
 * @param {Painter} painter
 * @param {Particles} particles
 */
export function paintParticles({ context, camera }, { origin, x_m, y_m, yaw_rad, weights }) {
  context.fillStyle = color(PARTICLE.color);
  weights.forEach((weight, i) => {
    const at = { x_m: (origin?.x_m ?? 0) + x_m[i], y_m: (origin?.y_m ?? 0) + y_m[i] };
    if (!camera.sees(at, 15)) return;
    const size = Math.min(Math.max(Math.sqrt(weight * weights.length), 0.45), 3);
    const [x, y, radius, angle] = [camera.x(at.x_m), camera.y(at.y_m), 1.6 * size, -yaw_rad[i]];
    context.globalAlpha = Math.min(0.6 * size, 0.9);
    context.beginPath();
    context.arc(x, y, radius, angle + 1.2, angle - 1.2);
    context.lineTo(x + 3 * radius * Math.cos(angle), y + 3 * radius * Math.sin(angle));
    context.fill();
  });
  context.globalAlpha = 1;
}

/**
 * A ring with a pointer. It is hollow, so that the particles show.
 * @param {Painter} painter
 * @param {Pose} pose
 * @param {string} name A colour.
 */
export function paintPose(painter, pose, name) {
  painter.glyph({ ...RIVAL, color: name, stroke: 2 }, pose, { halo: true });
  painter.glyph({ ...POINTER, color: name }, pose);
  painter.reserve(pose, 14);
}

/**
 * @param {Painter} painter
 * @param {Pose} pose
 * @param {NonNullable<Belief["scan"]>} scan
 */
function paintScan(painter, pose, scan) {
  const { context, camera } = painter;
  const ends = scan.x_m.map((x_m, i) => pointIn(pose, x_m, scan.y_m[i]));
  const everyNth = Math.ceil(ends.length / 120);
  context.beginPath();
  for (let i = 0; i < ends.length; i += everyNth) {
    context.moveTo(camera.x(pose.x_m), camera.y(pose.y_m));
    context.lineTo(camera.x(ends[i].x_m), camera.y(ends[i].y_m));
  }
  painter.stroke({ color: "good", width: 0.75, alpha: 0.14 });
  ends.forEach((end, i) => painter.glyph(BEAMS[scan.classes[i]] ?? BEAMS.BEAM_CLASS_UNMAPPED, end));
}

/**
 * @param {Painter} painter
 * @param {Belief["clusters"]} clusters
 */
function paintClusters(painter, clusters) {
  const heavy = clusters.filter(({ weight }) => weight >= MIN_RIVAL_SHARE);
  for (const { mean, covariance, weight, map } of heavy) {
    if (map !== undefined) continue;
    painter.ellipse(mean, covariance, { color: heavy.length > 1 ? "doubt" : "accent", width: 1 });
    if (heavy.length === 1) continue;
    painter.glyph(RIVAL, mean);
    painter.label(formatShare(weight), mean, -24, "doubt");
  }
}

/**
 * @param {Painter} painter
 * @param {Belief} belief
 * @param {Point[][]} trail
 * @param {string} name The colour of the robot's condition.
 */
export function paintBelief(painter, { estimate, clusters, particles, scan }, trail, name) {
  for (const stretch of trail) {
    painter.trace(stretch);
    painter.stroke({ color: "accent", width: 2, alpha: 0.35 });
  }
  if (estimate.pose && scan) paintScan(painter, estimate.pose, scan);
  paintClusters(painter, clusters);
  if (estimate.pose) paintPose(painter, estimate.pose, name);
  if (particles) paintParticles(painter, particles);
}
