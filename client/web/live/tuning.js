import { byId, element, setText } from "../common/dom.js";
import { formatCount, formatLength, formatShare } from "../common/format.js";

/** @import { Options } from "../common/messages.js" */

/** @typedef {"scan" | "landmarks" | "zones"} Sensor */

/**
 * @typedef {object} Knob
 * @property {string} label
 * @property {number[]} stops
 * @property {number} start The stop that leaves the options as they are.
 * @property {(stop: number) => Options} options
 * @property {(options: Options, stop: number) => string} text What the stop means.
 */

const COUNTS = [10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10000, 20000];
const FACTORS = [0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20];

const MOTION_VARIANCES = [
  "rotation_from_rotation",
  "rotation_from_translation",
  "translation_from_translation",
  "translation_from_rotation",
];
const MOTION_SIGMAS = ["speed_sigma_m_s", "turn_rate_sigma_rad_s"];

/**
 * @param {Options[string]} group
 * @param {string[]} names
 * @param {number} factor
 * @param {number} max The schema's limit for these options.
 */
const scaled = (group, names, factor, max) =>
  Object.fromEntries(names.map((name) => [name, Math.min(Number(group[name]) * factor, max)]));

/** @type {(base: Options) => Knob} */
function particleKnob({ particles }) {
  const [min, max] = [Number(particles.min_count), Number(particles.max_count)];
  // Zero stands for a count that adapts.
  const start = min === max ? min : 0;
  return {
    label: "Particles",
    stops: [...new Set([start, ...COUNTS])].sort((a, b) => a - b),
    start,
    options: (count) => ({ particles: { min_count: count || min, max_count: count || max } }),
    text: (_, count) =>
      count ? formatCount(count) : `adaptive, ${formatCount(min)} to ${formatCount(max)}`,
  };
}

/** @type {(base: Options, sensor: Sensor) => Knob} */
function toleranceKnob(base, sensor) {
  const knob = { label: "Sensor tolerance", stops: FACTORS, start: 1 };
  if (sensor === "zones") {
    return {
      ...knob,
      stops: [0.01, 0.1, 0.5, 1, 2, 3, 4],
      options: (factor) => {
        const errors = Math.min(Number(base.zones.false_alarm_rate) * factor, 0.5);
        return {
          zones: factor === 1 ? base.zones : { hit_rate: 1 - errors, false_alarm_rate: errors },
        };
      },
      text: ({ zones }) => `${formatShare(Number(zones.false_alarm_rate))} false`,
    };
  }
  if (sensor === "landmarks") {
    return {
      ...knob,
      options: (factor) => ({
        landmarks: {
          ...scaled(base.landmarks, ["range_sigma_m"], factor, 100),
          ...scaled(base.landmarks, ["range_sigma_fraction", "bearing_sigma_rad"], factor, 1),
        },
      }),
      text: ({ landmarks }) => formatLength(Number(landmarks.range_sigma_m)),
    };
  }
  return {
    ...knob,
    options: (factor) => ({ scan: scaled(base.scan, ["sigma_hit_m"], factor, 100) }),
    text: ({ scan }) => formatLength(Number(scan.sigma_hit_m)),
  };
}

/** @type {(base: Options) => Knob} */
const motionKnob = (base) => ({
  label: "Motion noise",
  stops: [0, ...FACTORS.slice(1)],
  start: 1,
  options: (factor) => ({
    motion: {
      ...scaled(base.motion, MOTION_VARIANCES, factor ** 2, 100),
      ...scaled(base.motion, MOTION_SIGMAS, factor, 100),
    },
  }),
  text: (_, factor) => `× ${factor}`,
});

/** The playground's controls for the filter's options. */
export class Tuning {
  /**
   * What the viewer has changed since the controls were made. A new object after each change.
   * @type {Options}
   */
  options = {};
  #parent = byId("tuning");

  /**
   * Makes the controls, set to a run's options.
   * @param {Options} base
   * @param {Sensor} sensor
   */
  reset(base, sensor) {
    this.options = {};
    this.#parent.replaceChildren();
    this.#addSlider(particleKnob(base));
    this.#addSlider(toleranceKnob(base, sensor));
    this.#addSlider(motionKnob(base));
    this.#addChoice("Resampling", base, "resampling", "method", {
      Systematic: "METHOD_SYSTEMATIC",
      Multinomial: "METHOD_MULTINOMIAL",
      Never: "METHOD_NEVER",
    });
    this.#addChoice("Recovery", base, "recovery", "method", {
      "Search the map": "METHOD_SEARCH",
      Augmented: "METHOD_AUGMENTED",
      "Fixed share": "METHOD_FIXED",
      Off: "METHOD_OFF",
    });
    if (sensor !== "scan") return;
    this.#addChoice("Refinement", base, "refinement", "enabled", { On: true, Off: false });
  }

  /** @param {Options} change Whole groups, since no two controls share one. */
  #apply(change) {
    this.options = { ...this.options, ...change };
  }

  /** @param {Knob} knob */
  #addSlider({ label, stops, start, options, text }) {
    const [max, value] = [String(stops.length - 1), String(stops.indexOf(start))];
    const input = element("input", { type: "range", max, value, "aria-label": label });
    const readout = element("span", { class: "number" });
    const show = () => {
      const stop = stops[input.valueAsNumber];
      input.ariaValueText = text(options(stop), stop);
      setText(readout, input.ariaValueText);
    };
    input.addEventListener("input", () => {
      this.#apply(options(stops[input.valueAsNumber]));
      show();
    });
    show();
    const caption = element("span", {}, label);
    this.#parent.append(element("label", { class: "slider" }, caption, readout, input));
  }

  /**
   * @param {string} label
   * @param {Options} base
   * @param {string} group
   * @param {string} name
   * @param {Record<string, string | boolean>} choices By their labels.
   */
  #addChoice(label, base, group, name, choices) {
    const items = Object.keys(choices).map((text) => element("option", {}, text));
    const select = element("select", { "aria-label": label }, ...items);
    select.selectedIndex = Object.values(choices).findIndex((value) => value === base[group][name]);
    select.addEventListener("change", () => {
      this.#apply({ [group]: { [name]: choices[select.value] } });
    });
    this.#parent.append(element("label", { class: "field" }, label, select));
  }
}
