import { byId, isPressed, onToggle, setPressed, setText } from "../common/dom.js";
import { distance } from "../common/painter.js";
import { call, post } from "./api.js";
import { paintPose } from "./belief_layer.js";
import { download } from "./download.js";
import { report } from "./notices.js";

/** @import { MapView } from "../common/map_view.js" */
/** @import { Point } from "../common/messages.js" */
/** @import { Painter } from "../common/painter.js" */

/** How far a pose that is set by hand may be off. On a distant view it is at least a few pixels. */
const POSE_TOLERANCE_M = 0.5;
const POSE_TOLERANCE_PIXELS = 6;
const HEADING_TOLERANCE_RAD = 0.35;
/** A shorter drag gives no heading. */
const MIN_DRAG_PIXELS = 12;
const DRILL_M = 3;

/** What an operator can do to the selected robot. */
export class RobotActions {
  #session = "";
  #map;
  #setPose = byId("set-pose", HTMLButtonElement);
  #dialog = byId("kidnap-choice", HTMLDialogElement);
  /** @type {{from: Point, to: Point} | undefined} */
  #drag;

  /** @param {MapView} map */
  constructor(map) {
    this.#map = map;
    onToggle(this.#setPose, () => this.#aim(this.aiming));
    addEventListener("keydown", (event) => {
      if (event.key === "Escape") this.#aim(false);
    });
    byId("kidnap").addEventListener("click", () => {
      setText(byId("kidnap-title"), `Kidnap ${this.#session}?`);
      this.#dialog.returnValue = "";
      this.#dialog.showModal();
    });
    this.#dialog.addEventListener("close", () => this.#kidnap(this.#dialog.returnValue));
    byId("recording").addEventListener("click", () => this.#saveRecording());
  }

  /** Whether the next drag on the map sets the pose. */
  get aiming() {
    return isPressed(this.#setPose);
  }

  /** @type {(session: string, mayAct: boolean) => void} */
  select(session, mayAct) {
    if (session !== this.#session || !mayAct) {
      this.#aim(false);
      this.#dialog.close("");
    }
    this.#session = session;
    this.#setPose.disabled = byId("kidnap", HTMLButtonElement).disabled = !mayAct;
    byId("read-only").hidden = mayAct;
  }

  /** @param {Painter} painter */
  paint(painter) {
    if (!this.#drag) return;
    const { from, to } = this.#drag;
    painter.trace([from, to]);
    painter.stroke({ color: "text", dash: [4, 4] });
    paintPose(painter, { ...from, yaw_rad: headingOf(from, to) }, "text");
  }

  /** @param {boolean} aiming */
  #aim(aiming) {
    setPressed(this.#setPose, aiming);
    byId("fleet-stage").classList.toggle("aiming", aiming);
    this.#drag = undefined;
    this.#map.invalidate();
    this.#map.tool = aiming ? (from, to, done) => this.#dragged(from, to, done) : undefined;
  }

  /** @type {(from: Point, to: Point, done: boolean) => void} */
  #dragged(from, to, done) {
    this.#drag = { from, to };
    this.#map.invalidate();
    if (!done) return;
    this.#aim(false);
    const { scale } = this.#map.camera;
    const slack_m = Math.max(POSE_TOLERANCE_M, POSE_TOLERANCE_PIXELS / scale);
    const heading = { yaw_rad: headingOf(from, to), yaw_tolerance_rad: HEADING_TOLERANCE_RAD };
    const region = {
      min_x_m: from.x_m - slack_m,
      max_x_m: from.x_m + slack_m,
      min_y_m: from.y_m - slack_m,
      max_y_m: from.y_m + slack_m,
      ...(distance(from, to) * scale >= MIN_DRAG_PIXELS ? heading : {}),
    };
    // Not a Reset, whose new epoch would shut the robot out of its own session.
    const request = { session: this.#session, carried: { region } };
    report(call("Kidnap", request).then(() => "Pose set. The next scans will refine it."));
  }

  /** @param {string} kind */
  #kidnap(kind) {
    const session = this.#session;
    if (kind === "carried") {
      report(call("Kidnap", { session, carried: {} }).then(() => "Searching the whole map."));
    } else if (kind === "drill") {
      const angle = 2 * Math.PI * Math.random();
      const offset = { x_m: DRILL_M * Math.cos(angle), y_m: DRILL_M * Math.sin(angle), yaw_rad: 0 };
      report(
        call("Kidnap", { session, drill: { offset } }).then(() => "Belief moved. The drill is on."),
      );
    }
  }

  #saveRecording() {
    const session = this.#session;
    const saved = post("GetRecording", { session })
      .then((response) => response.blob())
      .then((content) => download(`${session}.jsonl`, new Blob([content])));
    report(saved.then(() => "Recording saved. fleetloc replay reads it."));
  }
}

/** @type {(from: Point, to: Point) => number} */
const headingOf = (from, to) => Math.atan2(to.y_m - from.y_m, to.x_m - from.x_m);
