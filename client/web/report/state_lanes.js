import { Timeline, indexAt } from "../common/chart.js";
import { setText } from "../common/dom.js";
import { CONDITIONS, conditionOf } from "../common/glyphs.js";
import { color } from "../common/theme.js";

/** @import { StateSpan } from "../common/messages.js" */

const LANE_HEIGHT = 18;

/** The state over time, with a labelled lane for each state that occurs. */
export class StateLanes extends Timeline {
  #spans;
  #starts;
  #lanes;

  /**
   * @param {HTMLElement} parent
   * @param {StateSpan[]} spans
   */
  constructor(parent, spans) {
    super(parent, "State");
    this.#spans = spans.map((span) => ({ ...span, glyph: CONDITIONS[conditionOf(span.state)] }));
    this.#starts = spans.map((span) => span.from_s);
    this.#lanes = Object.values(CONDITIONS).filter((glyph) =>
      this.#spans.some((span) => span.glyph === glyph),
    );
    this.figure.classList.add("states");
    this.plot.style.height = `${this.#lanes.length * LANE_HEIGHT + 6}px`;
  }

  /** @param {number} time_s */
  glyphAt(time_s) {
    return this.#spans.at(Math.max(indexAt(this.#starts, time_s), 0))?.glyph;
  }

  /** Each state that occurs, with its share of the updates. */
  shares() {
    /** @type {(spans: StateSpan[]) => number} */
    const count = (spans) => spans.reduce((sum, span) => sum + span.updates, 0);
    return this.#lanes.toReversed().map((glyph) => ({
      glyph,
      share: count(this.#spans.filter((span) => span.glyph === glyph)) / count(this.#spans),
    }));
  }

  /**
   * @override
   * @type {Timeline["show"]}
   */
  show(from_s, to_s, cursor_s) {
    super.show(from_s, to_s, cursor_s);
    setText(this.readout, this.glyphAt(cursor_s ?? Infinity)?.label ?? "–");
  }

  /**
   * @override
   * @param {CanvasRenderingContext2D} context
   */
  paint(context) {
    super.paint(context);
    for (const { glyph, from_s, to_s } of this.#spans) {
      const left = this.x(from_s);
      const top = 3 + this.#lanes.indexOf(glyph) * LANE_HEIGHT;
      context.fillStyle = color(glyph.color);
      // A single update stays visible.
      context.fillRect(left, top + 4, Math.max(this.x(to_s) - left, 2), LANE_HEIGHT - 8);
    }
    this.#lanes.forEach(({ label }, lane) => {
      const top = 3 + lane * LANE_HEIGHT;
      const width = context.measureText(label).width + 10;
      const left = (this.surface.width - width) / 2;
      context.globalAlpha = 0.8;
      context.fillStyle = color("sunken");
      context.fillRect(left, top, width, LANE_HEIGHT);
      context.globalAlpha = 1;
      context.fillStyle = color("text");
      context.fillText(label, left + 5, top + LANE_HEIGHT / 2 + 0.5);
    });
  }
}
