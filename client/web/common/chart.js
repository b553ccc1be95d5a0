import { element, setText } from "./dom.js";
import { roundUp } from "./format.js";
import { Surface } from "./surface.js";
import { color } from "./theme.js";

/** @import { Series } from "./messages.js" */

/** The room for an axis's labels, in pixels. */
export const GUTTER = 42;

/** @typedef {{series: Series, color: string, dash?: number[]}} Line */

/**
 * @param {number[]} times Rising.
 * @param {number} time
 * @returns {number} The index of the last that is no later than `time`, or -1.
 */
export function indexAt(times, time) {
  let [low, high] = [0, times.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (times[middle] <= time) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/** A titled strip over a span of time, with a cursor and a readout. Subclasses fill it. */
export class Timeline {
  from_s = 0;
  to_s = 1;
  /** @type {number | undefined} */
  cursor_s;
  readout = element("output");
  plot = element("div", { class: "plot" });
  surface = new Surface(this.plot, (context) => {
    const { width, height } = this.surface;
    this.paintAxis(context);
    context.beginPath();
    context.roundRect(GUTTER, 0, width - GUTTER, height, 4);
    context.fillStyle = color("sunken");
    context.fill();
    context.clip();
    this.paintData(context);
    if (this.cursor_s === undefined) return;
    context.fillStyle = color("text");
    context.fillRect(Math.round(this.x(this.cursor_s)) - 0.5, 0, 1, height);
  });

  /**
   * @param {HTMLElement} parent
   * @param {string} title
   */
  constructor(parent, title) {
    const caption = element("figcaption", {}, element("span", {}, title), this.readout);
    this.readout.setAttribute("aria-live", "off");
    this.figure = element("figure", { class: "chart", "aria-label": title }, caption, this.plot);
    parent.append(this.figure);
  }

  /** @type {(from_s: number, to_s: number, cursor_s?: number) => void} */
  show(from_s, to_s, cursor_s) {
    [this.from_s, this.to_s, this.cursor_s] = [from_s, Math.max(to_s, from_s + 1e-3), cursor_s];
    this.surface.invalidate();
  }

  /** @type {(time_s: number) => number} */
  x(time_s) {
    const share = (time_s - this.from_s) / (this.to_s - this.from_s);
    return GUTTER + share * (this.surface.width - GUTTER);
  }

  /** @type {(x: number) => number} */
  timeAt(x) {
    const share = Math.max(x - GUTTER, 0) / (this.surface.width - GUTTER);
    return this.from_s + share * (this.to_s - this.from_s);
  }

  /** @type {(context: CanvasRenderingContext2D) => void} */
  paintAxis() {}

  /** @type {(context: CanvasRenderingContext2D) => void} */
  paintData() {}
}

/** Lines over time. The readout is the first line's value at the cursor, or its last. */
export class Chart extends Timeline {
  #lines;
  #format;
  #range;

  /**
   * @param {HTMLElement} parent
   * @param {string} title
   * @param {Line[]} lines Their series may go on changing.
   * @param {(value: number) => string} format
   * @param {[number, number]} [logRange] The ends of a logarithmic axis. Absent: linear from zero.
   */
  constructor(parent, title, lines, format, logRange) {
    super(parent, title);
    this.#lines = lines;
    this.#format = format;
    this.#range = logRange;
  }

  /**
   * @override
   * @type {Timeline["show"]}
   */
  show(from_s, to_s, cursor_s) {
    super.show(from_s, to_s, cursor_s);
    const { time_s, values } = this.#lines[0].series;
    const index = indexAt(time_s, cursor_s ?? Infinity);
    setText(this.readout, index < 0 ? "–" : this.#format(values[index]));
  }

  /**
   * @override
   * @param {CanvasRenderingContext2D} context
   */
  paintAxis(context) {
    const { y, ticks } = this.#axis();
    context.fillStyle = color("muted");
    context.textAlign = "right";
    for (const tick of ticks) {
      context.fillText(this.#format(tick).replace(/\.0+(?!\d)/, ""), GUTTER - 5, y(tick) + 1);
    }
  }

  /**
   * @override
   * @param {CanvasRenderingContext2D} context
   */
  paintData(context) {
    const { y, ticks } = this.#axis();
    context.fillStyle = color("line");
    for (const tick of ticks) context.fillRect(0, Math.round(y(tick)), this.surface.width, 1);
    context.lineWidth = 1.25;
    for (const line of this.#lines.toReversed()) {
      context.strokeStyle = color(line.color);
      context.setLineDash(line.dash ?? []);
      this.#trace(context, line.series, y);
      context.stroke();
    }
  }

  /** @returns {{y: (value: number) => number, ticks: number[]}} */
  #axis() {
    const { height } = this.surface;
    /** @type {(share: number) => number} */
    const row = (share) => height - 7 - Math.min(Math.max(share, 0), 1) * (height - 14);
    if (this.#range) {
      const [low, high] = this.#range.map(Math.log10);
      const step = Math.ceil((13 * (high - low)) / Math.max(height - 14, 1));
      const ticks = [];
      for (let decade = high; decade > low; decade -= step) ticks.push(10 ** decade);
      return { y: (value) => row((Math.log10(value) - low) / (high - low)), ticks };
    }
    const values = this.#lines.flatMap((line) => line.series.values);
    const top = roundUp(values.reduce((a, b) => Math.max(a, b), 1));
    return { y: (value) => row(value / top), ticks: [0, top] };
  }

  /**
   * Values that share a pixel column become its lowest and highest, so that no spike is lost.
   * @type {(context: CanvasRenderingContext2D, series: Series, y: (v: number) => number) => void}
   */
  #trace(context, { time_s, values }, y) {
    context.beginPath();
    const last = Math.min(indexAt(time_s, this.to_s) + 1, time_s.length - 1);
    for (let i = Math.max(indexAt(time_s, this.from_s), 0); i <= last;) {
      const x = this.x(time_s[i]);
      let [low, high] = [values[i], values[i]];
      for (i++; i <= last && this.x(time_s[i]) < x + 1; i++) {
        low = Math.min(low, values[i]);
        high = Math.max(high, values[i]);
      }
      context.lineTo(x, y(low));
      context.lineTo(x, y(high));
    }
  }
}
