import { byId, iconButton, isPressed, onToggle, setPressed, setText } from "../common/dom.js";
import { formatShare } from "../common/format.js";
import { CONDITIONS, cross, isPlaced } from "../common/glyphs.js";
import { MapView } from "../common/map_view.js";
import { distance } from "../common/painter.js";
import { hasCode, sleep, watch } from "./api.js";
import { BEAMS, MIN_RIVAL_SHARE, PARTICLE, paintBelief, showLegend } from "./belief_layer.js";
import { BeliefPanel } from "./belief_panel.js";
import { MapPicker } from "./map_picker.js";
import { showLive } from "./notices.js";
import { RobotActions } from "./robot_actions.js";
import { RobotList, conditionOfRobot, linkTo } from "./robot_list.js";

/** @import { Belief, Point, Robot, Site } from "../common/messages.js" */
/** @import { Painter } from "../common/painter.js" */

const TAP_REACH_PIXELS = 20;
/** With more robots in view, only those that need help are named, and only this many. */
const MAX_LABELS = 25;
/** A selected robot whose place is known is shown at least this closely, in pixels per metre. */
const MIN_ROBOT_SCALE = 36;
const AIMING_NOTE = "Press where the robot is, and drag the way that it faces. Escape cancels.";

const now_s = () => performance.now() / 1000;

/** @type {(belief: Belief) => string[]} */
function otherFloorsOf({ clusters }) {
  return [...Map.groupBy(clusters, ({ map }) => map)].flatMap(([map, places]) => {
    const share = places.reduce((sum, { weight }) => sum + weight, 0);
    return map !== undefined && share >= MIN_RIVAL_SHARE ? `${map} (${formatShare(share)})` : [];
  });
}

/** The map with every robot, the list, and the selected robot's belief. */
export class FleetView {
  /** @type {Robot[]} */
  #robots = [];
  #selectedName = "";
  /** Whether the view has yet to go to the selected robot. */
  #approaching = false;
  #follow = byId("follow");
  #map = new MapView(byId("fleet-stage"), (painter) => this.#paint(painter));
  #list = new RobotList(() => this.#map.invalidate());
  #picker = new MapPicker(this.#map, () => (location.hash = ""));
  #panel = new BeliefPanel(byId("robot-belief"));
  #floor = this.#panel.addFact("Map");
  #otherFloors = this.#panel.addFact("Or on");
  #actions = new RobotActions(this.#map);

  constructor() {
    byId("robot-head").append(iconButton("Close", cross(4), () => (location.hash = "")));
    onToggle(this.#follow, () => (this.#approaching = isPressed(this.#follow)));
    this.#map.onPan = () => setPressed(this.#follow, false);
    this.#map.onTap = (point) => this.#tap(point);
  }

  get #selected() {
    return this.#robots.find((robot) => robot.name === this.#selectedName);
  }

  /**
   * Returns when the selected robot comes or goes, since that takes another stream.
   * @param {Site} site
   * @param {string} name The robot to show, if any.
   * @param {AbortSignal} signal
   */
  async run(site, name, signal) {
    this.#select(name);
    this.#actions.select(name, site.caller.role === "ROLE_OPERATOR");
    this.#picker.keepFresh(signal);
    const followed = this.#selected ? name : "";
    try {
      for await (const { fleet, belief } of watch(followed, signal)) {
        showLive();
        if (belief) this.#showBelief(belief);
        if (!fleet) continue;
        this.#showFleet(fleet.robots);
        if (Boolean(this.#selected) !== Boolean(followed)) return;
      }
    } catch (error) {
      if (!hasCode(error, "NOT_FOUND")) throw error;
      this.#showFleet(this.#robots.filter((robot) => robot.name !== name));
      await sleep(500, signal);
    }
  }

  /** @param {string} name */
  #select(name) {
    if (name === this.#selectedName) return;
    if (!name && isPressed(this.#follow)) this.#map.showAll();
    this.#selectedName = name;
    this.#approaching = true;
    this.#panel.clear();
    setPressed(this.#follow, true);
    setText(byId("robot-name"), name);
    byId("robot-name").title = name;
    if (this.#robots.length) this.#showFleet(this.#robots);
  }

  /** @param {Robot[]} robots */
  #showFleet(robots) {
    this.#robots = robots;
    const selected = this.#selected;
    this.#list.update(robots, this.#selectedName);
    this.#picker.offer(robots);
    byId("robot").hidden = this.#follow.hidden = !selected;
    if (selected) {
      if (this.#picker.show(this.#picker.mapOf(selected))) this.#approaching = true;
      this.#panel.showCondition(conditionOfRobot(selected));
      this.#panel.showTime(now_s());
      this.#keepInView(selected);
    }
    this.#map.invalidate();
  }

  /** @param {Belief} belief */
  #showBelief(belief) {
    this.#panel.add(belief, now_s());
    const rivals = otherFloorsOf(belief);
    setText(this.#floor, belief.map);
    setText(this.#otherFloors, rivals.join(", "));
    this.#otherFloors.classList.toggle("absent", !rivals.length);
    this.#map.invalidate();
  }

  /** @param {Robot} robot */
  #keepInView({ pose, state }) {
    const idle = !isPressed(this.#follow) || this.#actions.aiming;
    if (!pose || idle || !this.#picker.ready || !this.#map.camera.width) return;
    if (!this.#approaching) {
      this.#map.keepInView(pose);
    } else if (isPlaced(state)) {
      this.#map.lookAt(pose, Math.max(this.#map.camera.scale, MIN_ROBOT_SCALE));
    } else {
      this.#map.showAll();
    }
    this.#approaching = false;
  }

  /** The listed robots that have a place on this map, the most urgent first. */
  #placed() {
    return this.#list.listed.flatMap(({ pose, ...robot }) =>
      pose && this.#picker.mapOf(robot) === this.#picker.shown ? [{ ...robot, pose }] : [],
    );
  }

  /** @param {Point} point */
  #tap(point) {
    const [nearest] = this.#placed()
      .filter(({ pose }) => distance(pose, point) * this.#map.camera.scale < TAP_REACH_PIXELS)
      .sort((a, b) => distance(a.pose, point) - distance(b.pose, point));
    if (nearest) location.hash = linkTo(nearest.name);
  }

  /** @param {Painter} painter */
  #paint(painter) {
    const selected = this.#selected;
    // The belief and the fleet arrive apart, so one may tell of a new floor before the other.
    const belief = selected?.map === this.#panel.belief?.map ? this.#panel.belief : undefined;
    this.#picker.paintChanges(painter);
    const others = this.#placed().filter(
      ({ name, pose }) => painter.camera.sees(pose, 20) && !(belief && name === selected?.name),
    );
    const crowded = others.length > MAX_LABELS;
    /** @type {(robot: Robot) => boolean} */
    const standsOut = (robot) => !crowded || conditionOfRobot(robot) !== "STATE_TRACKING";
    for (const robot of others.toReversed()) {
      const size = standsOut(robot) ? 1.1 : 0.75;
      painter.glyph(CONDITIONS[conditionOfRobot(robot)], robot.pose, { size, halo: true });
    }
    if (selected && belief) {
      paintBelief(painter, belief, this.#panel.trail, CONDITIONS[conditionOfRobot(selected)].color);
      if (belief.estimate.pose) painter.label(selected.name, belief.estimate.pose, 30);
    }
    const named = others.filter(standsOut).slice(0, MAX_LABELS);
    for (const { pose } of named) painter.reserve(pose, 8);
    for (const { name, pose } of named) painter.label(name, pose, 17, "muted");
    this.#actions.paint(painter);
    this.#showCaptions(belief);
  }

  /** @param {Belief | undefined} belief */
  #showCaptions(belief) {
    const keys = belief ? [PARTICLE, ...(belief.scan?.x_m.length ? Object.values(BEAMS) : [])] : [];
    showLegend(byId("fleet-legend"), [...keys, ...this.#picker.legend]);
    let { note } = this.#picker;
    if (this.#selectedName && !this.#selected) note ||= `No robot is named ${this.#selectedName}.`;
    if (this.#actions.aiming) note = AIMING_NOTE;
    setText(byId("map-note"), note);
    byId("map-note").hidden = !note;
  }
}
