import { Backdrop, LANDMARK } from "../common/backdrop.js";
import { Chart } from "../common/chart.js";
import { byId, setText } from "../common/dom.js";
import { formatClock, formatCount, formatLength } from "../common/format.js";
import { ARROW, CONDITIONS, circle, conditionOf } from "../common/glyphs.js";
import { MapView } from "../common/map_view.js";
import { distance, pointIn } from "../common/painter.js";
import { BEAMS, PARTICLE, paintBelief, paintParticles, showLegend } from "./belief_layer.js";
import { BeliefPanel, History } from "./belief_panel.js";

/** @import { Glyph } from "../common/glyphs.js" */
/** @import { Frame, MapPicture, Particles } from "../common/messages.js" */
/** @import { Painter } from "../common/painter.js" */

/** @type {Glyph} */
const TRUTH = { label: "True robot", path: ARROW, color: "text", stroke: 1.25, turns: true };
/** @type {Glyph} */
const ESTIMATE = { label: "Estimate", path: circle(5.5), color: "good", stroke: 1.75 };
/** @type {Glyph} */
const EKF = { label: "EKF", path: "M-6 0H6M0-6V6", color: "warn", stroke: 2 };

/** @typedef {{name: string, text: string, particles: Particles}} Stage */

/**
 * The three steps of the update that made a frame, if they were asked for.
 * @param {Frame} frame
 * @returns {Stage[]}
 */
function stagesOf({ stages, belief }) {
  if (!stages) return [];
  const { predicted, weighted, resampled = weighted } = stages;
  const diagnostics = belief.estimate.diagnostics;
  const effective = formatCount(diagnostics?.effective_sample_size ?? 0);
  const count = formatCount(weighted.weights.length);
  return [
    {
      name: "1 Predict",
      text: "Every particle makes the reported motion, with noise of its own.",
      particles: predicted,
    },
    {
      name: "2 Weigh",
      text: `Those that explain the measurements grow. ${effective} of ${count} are effective.`,
      particles: weighted,
    },
    {
      name: "3 Resample",
      text: diagnostics?.resampled
        ? "Heavy particles are copied and light ones dropped."
        : "Not this time, so the weights carry over.",
      particles: resampled,
    },
  ];
}

/** What the playground shows: the truth, the belief, and the error between them. */
export class PlaygroundScene {
  /** @type {Frame | undefined} */
  #frame;
  /**
   * The one in view first, then those still to come.
   * @type {Stage[]}
   */
  #stages = [];
  #error = new History();
  #ekfError = new History();
  #map = new MapView(byId("playground-stage"), (painter) => this.#paint(painter));
  #panel = new BeliefPanel(byId("playground-belief"), (parent) => {
    const lines = [
      { series: this.#error.series, color: "accent" },
      { series: this.#ekfError.series, color: EKF.color, dash: [3, 3] },
    ];
    const chart = new Chart(parent, "Error against the truth", lines, formatLength, [0.001, 100]);
    chart.figure.classList.add("tall");
    return chart;
  });
  #ekfFact = this.#panel.addFact("EKF's error");

  /** @param {MapPicture} picture */
  showMap(picture) {
    this.#map.setBackdrop(new Backdrop(picture));
  }

  /** @param {Frame} first */
  start(first) {
    this.#panel.clear();
    this.#error.clear();
    this.#ekfError.clear();
    this.show(first);
  }

  /** @param {Frame} frame */
  show(frame) {
    const { time_s, truth, belief, ekf } = frame;
    this.#frame = frame;
    if (belief.estimate.pose) this.#error.add(time_s, distance(belief.estimate.pose, truth));
    if (ekf) this.#ekfError.add(time_s, distance(ekf.mean, truth));
    this.#panel.add(belief, time_s);
    this.#panel.showCondition(conditionOf(belief.estimate.state));
    setText(this.#ekfFact, ekf ? formatLength(distance(ekf.mean, truth)) : "–");
    this.#ekfFact.classList.toggle("absent", !ekf);
    setText(byId("clock"), formatClock(time_s));
    const beams = belief.scan?.x_m.length ? Object.values(BEAMS).slice(0, 3) : [];
    const landmarks = ekf ? [LANDMARK, EKF] : [];
    const ring = { ...ESTIMATE, color: CONDITIONS[conditionOf(belief.estimate.state)].color };
    showLegend(byId("playground-legend"), [TRUTH, ring, PARTICLE, ...beams, ...landmarks]);
    this.#map.keepInView(truth);
    this.#showStages(stagesOf(frame));
  }

  /** @returns {boolean} Whether the frame had another stage to show. */
  showNextStage() {
    if (this.#stages.length < 2) return false;
    this.#showStages(this.#stages.slice(1));
    return true;
  }

  /** @param {Stage[]} stages */
  #showStages(stages) {
    this.#stages = stages;
    byId("stage-note").hidden = !stages.length;
    setText(byId("stage-name"), stages.at(0)?.name ?? "");
    setText(byId("stage-text"), stages.at(0)?.text ?? "");
    this.#map.invalidate();
  }

  /** @param {Painter} painter */
  #paint(painter) {
    if (!this.#frame) return;
    const { truth, belief, ekf, zone_detections } = this.#frame;
    this.#paintSightings(painter, this.#frame);
    const stage = this.#stages.at(0);
    const { color } = CONDITIONS[conditionOf(belief.estimate.state)];
    if (stage) paintParticles(painter, stage.particles);
    else paintBelief(painter, belief, this.#panel.trail, color);
    if (ekf) {
      painter.ellipse(ekf.mean, ekf.covariance, { color: EKF.color, dash: [4, 4] });
      painter.glyph(EKF, ekf.mean, { size: 1.3 });
    }
    painter.glyph(TRUTH, truth, { size: 1.3 });
    const detected = zone_detections.filter((detection) => detection.detected);
    if (detected.length) painter.label(`${detected.map(({ kind }) => kind)} detected`, truth, 32);
  }

  /**
   * A sighting is a line to where it was seen. A range alone is a circle.
   * @type {(painter: Painter, frame: Frame) => void}
   */
  #paintSightings(painter, { truth, sightings }) {
    const { context, camera } = painter;
    for (const { range_m = 1, bearing_rad } of sightings) {
      if (bearing_rad === undefined) {
        context.beginPath();
        context.arc(
          camera.x(truth.x_m),
          camera.y(truth.y_m),
          Math.abs(range_m) * camera.scale,
          0,
          7,
        );
      } else {
        const [ahead_m, left_m] = [
          range_m * Math.cos(bearing_rad),
          range_m * Math.sin(bearing_rad),
        ];
        painter.trace([truth, pointIn(truth, ahead_m, left_m)]);
      }
      painter.stroke({ color: "good", width: 1, alpha: bearing_rad === undefined ? 0.25 : 0.7 });
    }
  }
}
