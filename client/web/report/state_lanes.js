import { Timeline, indexAt } from "../common/chart.js";
import { setText } from "../common/dom.js";
import { CONDITIONS, conditionOf, glyphIcon } from "../common/glyphs.js";
import { color } from "../common/theme.js";

/** @import { StateSpan } from "../common/messages.js" */

/** That of an icon. */
const LANE_HEIGHT = 18;

/** The state over time, with a lane for each state that occurs. */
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
    this.plot.append(...this.#lanes.map(glyphIcon));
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
  paintData(context) {
    for (const { glyph, from_s, to_s } of this.#spans) {
      const left = this.x(from_s);
      const top = this.#lanes.indexOf(glyph) * LANE_HEIGHT;
      context.fillStyle = color(glyph.color);
      // A single update stays visible.
      context.fillRect(left, top + 4, Math.max(this.x(to_s) - left, 2), LANE_HEIGHT - 8);
    }
  }
}
