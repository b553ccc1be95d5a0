import { Chart } from "../common/chart.js";
import { element, setText } from "../common/dom.js";
import {
  formatCount,
  formatDegrees,
  formatLength,
  formatPosition,
  formatShare,
} from "../common/format.js";
import { CONDITIONS, isPlaced, legendEntry } from "../common/glyphs.js";
import { distance, ellipseOf } from "../common/painter.js";
import { MIN_RIVAL_SHARE } from "./belief_layer.js";

/** @import { Condition } from "../common/glyphs.js" */
/** @import { Belief, Point, Series } from "../common/messages.js" */

const MIN_WINDOW_S = 15;
const WINDOW_S = 60;
const TRAIL_SPACING_M = 0.05;
const TRAIL_POINTS = 1000;

/** The last minute of a value. */
export class History {
  /** @type {Series} */
  series = { time_s: [], values: [] };

  /** @type {(time_s: number, value: number) => void} */
  add(time_s, value) {
    this.series.time_s.push(time_s);
    this.series.values.push(value);
    this.#drop(this.series.time_s.findIndex((then_s) => then_s >= time_s - WINDOW_S));
  }

  clear() {
    this.#drop(Infinity);
  }

  /** @param {number} count */
  #drop(count) {
    this.series.time_s.splice(0, count);
    this.series.values.splice(0, count);
  }
}

/** A robot's condition, figures and charts, and the trail that its beliefs leave. */
export class BeliefPanel {
  /** @type {Belief | undefined} */
  belief;
  /**
   * Unbroken stretches, the oldest first.
   * @type {Point[][]}
   */
  trail = [];
  /** @type {Condition | undefined} */
  #condition;
  #state = element("div", { class: "state" });
  #facts = element("dl", { class: "facts" });
  #position = this.addFact("Position");
  #heading = this.addFact("Heading");
  #within = this.addFact("95 % within");
  #places = this.addFact("Places");
  #jumps = this.addFact("Jumps");
  #parent;
  /** @type {Chart[]} */
  #charts = [];
  #fit = new History();
  #effective = new History();
  #count = new History();

  /**
   * @param {HTMLElement} parent
   * @param {(parent: HTMLElement) => Chart} [firstChart]
   */
  constructor(parent, firstChart) {
    this.#parent = parent;
    parent.append(this.#state, this.#facts);
    if (firstChart) this.#charts.push(firstChart(parent));
    this.#addChart("Map fit", this.#fit, "good", formatShare);
    this.#addChart("Effective sample size", this.#effective, "doubt", formatCount);
    this.#addChart("Particles", this.#count, "accent", formatCount);
  }

  /**
   * @param {string} label
   * @returns {HTMLElement} Where the value goes.
   */
  addFact(label) {
    const value = element("dd", {}, "–");
    this.#facts.append(element("dt", {}, label), value);
    return value;
  }

  /** Forgets the robot. */
  clear() {
    this.belief = undefined;
    this.trail = [];
    for (const history of [this.#fit, this.#effective, this.#count]) history.clear();
    for (const value of this.#facts.querySelectorAll("dd")) setText(value, "–");
    this.showTime(0);
  }

  /** @param {Condition} condition */
  showCondition(condition) {
    if (condition === this.#condition) return;
    this.#condition = condition;
    const glyph = CONDITIONS[condition];
    this.#state.style.setProperty("--state", `var(--${glyph.color})`);
    this.#state.replaceChildren(legendEntry(glyph), element("p", {}, glyph.meaning));
  }

  /** @type {(belief: Belief, time_s: number) => void} */
  add(belief, time_s) {
    const { state, pose, covariance, map_fit, jump_count, diagnostics } = belief.estimate;
    setText(this.#position, pose ? formatPosition(pose) : "–");
    setText(this.#heading, pose ? formatDegrees((pose.yaw_rad * 180) / Math.PI) : "–");
    // In doubt, the covariance is that of one place among several, and would promise too much.
    const bounded = covariance && isPlaced(state);
    setText(this.#within, bounded ? formatLength(ellipseOf(covariance).major_m) : "–");
    const heavy = belief.clusters.filter(({ weight }) => weight >= MIN_RIVAL_SHARE).length;
    setText(this.#places, formatCount(Math.max(heavy, diagnostics?.hypothesis_count ?? 0)));
    setText(this.#jumps, formatCount(jump_count));
    if (diagnostics && belief.sequence !== "0") {
      this.#fit.add(time_s, map_fit);
      this.#effective.add(time_s, diagnostics.effective_sample_size);
      this.#count.add(time_s, diagnostics.particle_count);
    }
    this.#extendTrail(belief);
    this.belief = belief;
    this.showTime(time_s);
  }

  /** @param {number} now_s */
  showTime(now_s) {
    // The charts fill from the left at first, and then widen to their full window.
    const from_s = Math.max(this.#fit.series.time_s.at(0) ?? now_s, now_s - WINDOW_S);
    for (const chart of this.#charts) chart.show(from_s, Math.max(now_s, from_s + MIN_WINDOW_S));
  }

  /**
   * @param {string} title
   * @param {History} history
   * @param {string} color
   * @param {(value: number) => string} format
   */
  #addChart(title, { series }, color, format) {
    this.#charts.push(new Chart(this.#parent, title, [{ series, color }], format));
  }

  /** @param {Belief} belief */
  #extendTrail({ epoch, map, estimate: { pose, state, jump_count } }) {
    const before = this.belief;
    if (before?.map !== map) this.trail = [];
    if (!pose || !isPlaced(state)) return;
    if (before?.epoch !== epoch) this.trail = [];
    const unbroken = before?.estimate.jump_count === jump_count && isPlaced(before.estimate.state);
    if (!unbroken || !this.trail.length) this.trail.push([pose]);
    const stretch = this.trail[this.trail.length - 1];
    if (distance(stretch[stretch.length - 1], pose) >= TRAIL_SPACING_M) stretch.push(pose);
    if (this.trail.flat().length > TRAIL_POINTS) this.trail[0].shift();
    if (!this.trail[0].length) this.trail.shift();
  }
}
