// The page of `fleetloc replay --report`.

import { Backdrop } from "../common/backdrop.js";
import { boxAround } from "../common/camera.js";
import { Chart, indexAt } from "../common/chart.js";
import { byId, element, isPressed, onToggle, setText } from "../common/dom.js";
import { formatClock, formatDegrees, formatLength, formatShare } from "../common/format.js";
import { legendEntry } from "../common/glyphs.js";
import { MapView } from "../common/map_view.js";
import { distance } from "../common/painter.js";
import { themeButton } from "../common/theme.js";
import { StateLanes } from "./state_lanes.js";

/** @import { Timeline } from "../common/chart.js" */
/** @import { Path, Pose, Report } from "../common/messages.js" */
/** @import { Painter, Pen } from "../common/painter.js" */
/** @typedef {Pick<Report, "title" | "map" | "estimate" | "odometry" | "reference">} FloorData */

/** @type {Pick<Report, Exclude<keyof Report, keyof FloorData> | "title">} */
const report = JSON.parse(byId("data").textContent);
const slider = byId("time", HTMLInputElement);
const duration_s = report.states.at(-1)?.to_s ?? 0;
const shown = { from_s: 0, to_s: duration_s, cursor_s: duration_s };

/** @type {(base64: string) => string} */
const textOf = (base64) =>
  new TextDecoder().decode(Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0)));

/** @param {Path} path */
function trackOf(path) {
  const poses = path.x_m.map((x_m, i) => ({ x_m, y_m: path.y_m[i], yaw_rad: path.yaw_rad[i] }));
  const steps_m = Float64Array.from(poses.slice(1), (pose, i) => distance(poses[i], pose)).sort();
  // A step far longer than the usual ones is a jump, which was not driven.
  const max_step_m = Math.max(1, 4 * (steps_m[Math.floor(steps_m.length * 0.9)] ?? 0));
  return { time_s: path.time_s, poses, max_step_m };
}

/** @type {FloorData[]} */
const floorData = JSON.parse(byId("floors").textContent);
const floors = floorData.map((data) => ({
  name: textOf(data.title),
  backdrop: new Backdrop(data.map),
  odometry: trackOf(data.odometry),
  reference: trackOf(data.reference),
  estimate: trackOf(data.estimate),
}));
/** The one that the estimate is on at the cursor. */
let floor = floors[0];

/**
 * A kind of path on the map, with its switch in the toolbar.
 * @param {string} label
 * @param {"odometry" | "reference" | "estimate"} kind
 * @param {Pen} pen
 */
function addLayer(label, kind, pen) {
  const sample = pen.dash ? "M-7 0H-2M2 0H7" : "M-6 0H6";
  const entry = legendEntry({ label, path: sample, color: pen.color, stroke: pen.width });
  const button = element("button", { type: "button", "aria-pressed": "true" }, entry);
  onToggle(button, () => map.invalidate());
  if (floors.some((each) => each[kind].poses.length)) byId("layers").prepend(button);
  return { kind, pen, button };
}

const layers = [
  addLayer("Odometry", "odometry", { color: "muted", width: 1, dash: [4, 4] }),
  addLayer("Reference", "reference", { color: "warn", width: 4.5, alpha: 0.55 }),
  addLayer("Estimate", "estimate", { color: "accent", width: 1.5 }),
];

/** @type {(time_s: number) => Pose | undefined} */
const estimateAt = (time_s) => floor.estimate.poses[indexAt(floor.estimate.time_s, time_s)];

/** @param {number} time_s */
function floorAt(time_s) {
  /** @type {(each: typeof floor) => number} */
  const lastVisit = ({ estimate }) => estimate.time_s[indexAt(estimate.time_s, time_s)] ?? -1;
  return floors.reduce((best, each) => (lastVisit(each) > lastVisit(best) ? each : best));
}

/** @param {Painter} painter */
function paint(painter) {
  for (const { kind, pen, button } of layers) {
    if (!isPressed(button)) continue;
    const { time_s, poses, max_step_m } = floor[kind];
    const first = Math.max(indexAt(time_s, shown.from_s), 0);
    painter.trace(poses.slice(first, indexAt(time_s, shown.to_s) + 1), max_step_m);
    painter.stroke(pen);
  }
  const [pose, glyph] = [estimateAt(shown.cursor_s), states.glyphAt(shown.cursor_s)];
  if (pose && glyph) painter.glyph(glyph, pose, { size: 1.5, halo: true });
}

const map = new MapView(byId("stage"), paint);

/** @param {typeof floor} next */
function showFloor(next) {
  floor = next;
  const { backdrop } = floor;
  map.setBackdrop(backdrop, backdrop.map.grid ? backdrop.bounds : boxWithPath());
  setText(byId("floor"), floor.name);
}

/** A map of landmarks has no edge, so the view takes in the path too. */
function boxWithPath() {
  const { backdrop, estimate } = floor;
  const { left, bottom, right, top } = backdrop.bounds ?? { left: 0, bottom: 0, right: 0, top: 0 };
  return boxAround([{ x_m: left, y_m: bottom }, { x_m: right, y_m: top }, ...estimate.poses]);
}

showFloor(floorAt(shown.cursor_s));

const charts = byId("charts");
/** @type {Timeline[]} */
const timelines = [];
if (report.position_error_m.values.length) {
  const position = [{ series: report.position_error_m, color: "accent" }];
  const heading = [{ series: report.heading_error_deg, color: "accent" }];
  timelines.push(
    new Chart(charts, "Position error", position, formatLength, [0.001, 100]),
    new Chart(charts, "Heading error", heading, formatDegrees, [0.01, 100]),
  );
}
const fit = [{ series: report.map_fit, color: "good" }];
timelines.push(new Chart(charts, "Map fit", fit, formatShare));
const states = new StateLanes(charts, report.states);
timelines.push(states);

/** @param {Partial<typeof shown>} change */
function show(change) {
  const { from_s, to_s, cursor_s } = Object.assign(shown, change);
  for (const timeline of timelines) timeline.show(from_s, to_s, cursor_s);
  Object.assign(slider, { min: from_s, max: to_s, value: cursor_s });
  setText(byId("from"), formatClock(from_s));
  setText(byId("now"), formatClock(cursor_s));
  setText(byId("to"), formatClock(to_s));
  if (floorAt(cursor_s) !== floor) showFloor(floorAt(cursor_s));
  const pose = estimateAt(cursor_s);
  if (pose) map.keepInView(pose);
  map.invalidate();
}

slider.addEventListener("input", () => show({ cursor_s: slider.valueAsNumber }));
for (const timeline of timelines) {
  const { plot } = timeline;
  /** @type {(event: MouseEvent) => number} */
  const timeAt = (event) => timeline.timeAt(event.clientX - plot.getBoundingClientRect().left);
  plot.addEventListener("pointermove", (event) => show({ cursor_s: timeAt(event) }));
  /** @type {(event: WheelEvent) => void} */
  const zoom = (event) => {
    event.preventDefault();
    const cursor_s = timeAt(event);
    const factor = Math.max(Math.exp(event.deltaY * 0.003), 1 / (shown.to_s - shown.from_s || 1));
    show({
      from_s: Math.max(cursor_s - (cursor_s - shown.from_s) * factor, 0),
      to_s: Math.min(cursor_s + (shown.to_s - cursor_s) * factor, duration_s),
      cursor_s,
    });
  };
  plot.addEventListener("wheel", zoom, { passive: false });
}

const title = textOf(report.title);
document.title = `${title} · fleetloc replay`;
setText(byId("title"), title);
byId("header").append(themeButton());
for (const { label, value } of report.figures) {
  byId("figures").append(element("div", {}, element("dt", {}, label), element("dd", {}, value)));
}
for (const { glyph, share } of states.shares()) {
  const percent = share < 0.001 ? "under 0.1" : (share * 100).toFixed(1);
  byId("shares").append(legendEntry({ ...glyph, label: `${glyph.label} ${percent} %` }));
}
show({});
