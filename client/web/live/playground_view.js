import { byId, element, isPressed, onToggle, setPressed, setText } from "../common/dom.js";
import { call, hasCode, sleep } from "./api.js";
import { showLive } from "./notices.js";
import { PlaygroundScene } from "./playground_scene.js";
import { Steering, isPlaygroundKey } from "./steering.js";
import { Tuning } from "./tuning.js";

/** @import { MapPicture, Site } from "../common/messages.js" */
/** @import { Sensor } from "./tuning.js" */

/** How often the controls are looked at, and the least time that a step simulates. */
const STEP_MS = 100;
const FIRST_SCENARIO = "office";
/** Kept across a reload, so that the next run can replace it. */
const RUN_KEY = "fleetloc-run";
/** @type {Record<string, string | undefined>} */
const SHORTCUTS = { k: "carry", r: "restart", p: "pause", n: "step", t: "tour" };

/** @type {(picture: MapPicture) => Sensor} */
const sensorOf = ({ map }) =>
  map.landmarks.length ? "landmarks" : map.zones.length ? "zones" : "scan";

/** Paces a simulated robot, and passes the viewer's wishes on with each step. */
export class PlaygroundView {
  #scenario = byId("scenario", HTMLSelectElement);
  #preset = byId("preset", HTMLSelectElement);
  #start = byId("start", HTMLSelectElement);
  #pause = byId("pause");
  #tour = byId("tour");
  #scene = new PlaygroundScene();
  #tuning = new Tuning();
  #steering = new Steering(() => {
    setPressed(this.#tour, false);
    setPressed(this.#pause, false);
  });
  #wishes = { restart: true, kidnap: false, stages: false };
  #seed = 0;
  #time_s = 0;
  /** The simulated time that the last step took, less the real time since. */
  #ahead_s = 0;
  /** The tuning that the server last accepted. */
  #sent = this.#tuning.options;
  /** The scenario and preset that the map and the tuning controls belong to. */
  #setup = "";

  constructor() {
    const restart = () => (this.#wishes.restart = true);
    for (const select of [this.#scenario, this.#preset, this.#start]) {
      select.addEventListener("change", restart);
    }
    byId("restart").addEventListener("click", restart);
    byId("carry").addEventListener("click", () => (this.#wishes.kidnap = true));
    byId("step").addEventListener("click", () => {
      setPressed(this.#pause, true);
      if (!this.#scene.showNextStage()) this.#wishes.stages = true;
    });
    onToggle(this.#pause);
    onToggle(this.#tour);
    addEventListener("keydown", (event) => {
      const button = SHORTCUTS[event.key];
      if (button && isPlaygroundKey(event)) byId(button).click();
    });
  }

  /**
   * @param {Site} site
   * @param {AbortSignal} signal
   */
  async run({ scenarios }, signal) {
    if (!this.#scenario.length) {
      this.#scenario.append(...scenarios.map(({ name }) => element("option", {}, name)));
      this.#scenario.value = FIRST_SCENARIO;
    }
    document.title = "fleetloc playground";
    while (!signal.aborted) {
      const due = sleep(STEP_MS, signal);
      setText(byId("scenario-note"), scenarios[this.#scenario.selectedIndex].description);
      const { restart, kidnap, stages } = this.#wishes;
      this.#wishes = { restart: false, kidnap: false, stages: false };
      try {
        if (restart) await this.#startRun();
        else if (kidnap || stages || this.#isDue()) await this.#step(kidnap, stages);
      } catch (error) {
        // The run or its session is gone, or was taken over.
        const ended = hasCode(error, "NOT_FOUND", "FAILED_PRECONDITION");
        this.#wishes.restart ||= restart || ended;
        if (restart || !ended) throw error;
      }
      await due;
    }
  }

  /** Counts one STEP_MS of real time, and tells whether the simulation has fallen behind. */
  #isDue() {
    if (isPressed(this.#pause)) return false;
    this.#ahead_s -= STEP_MS / 1000;
    return this.#ahead_s < 1e-3;
  }

  async #startRun() {
    const setup = `${this.#scenario.value} ${this.#preset.value}`;
    const { run, map, options, frame } = await call("StartRun", {
      scenario: this.#scenario.value,
      seed: ++this.#seed,
      pose_known: this.#start.value === "known",
      textbook: this.#preset.value === "textbook",
      previous_run: sessionStorage.getItem(RUN_KEY) ?? "",
      options: setup === this.#setup ? this.#tuning.options : {},
    });
    sessionStorage.setItem(RUN_KEY, run);
    if (setup !== this.#setup) {
      this.#setup = setup;
      this.#scene.showMap(map);
      this.#tuning.reset(options, sensorOf(map));
    }
    this.#ahead_s = this.#time_s = 0;
    this.#scene.start(frame);
    showLive();
  }

  /** @type {(kidnap: boolean, stages: boolean) => Promise<void>} */
  async #step(kidnap, stages) {
    const { options } = this.#tuning;
    const frame = await call("Step", {
      run: sessionStorage.getItem(RUN_KEY) ?? "",
      // Stepping needs motion, so it follows the tour.
      drive: isPressed(this.#tour) || stages ? undefined : this.#steering.take(),
      kidnap,
      options: options === this.#sent ? undefined : options,
      stages,
    });
    this.#sent = options;
    [this.#ahead_s, this.#time_s] = [stages ? 0 : frame.time_s - this.#time_s, frame.time_s];
    this.#scene.show(frame);
    showLive();
  }
}
