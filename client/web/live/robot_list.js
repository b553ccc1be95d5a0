import { byId, element, setPressed, setText } from "../common/dom.js";
import { formatAge, formatCount } from "../common/format.js";
import { CONDITIONS, conditionOf, glyphIcon, legendEntry } from "../common/glyphs.js";
import { csvOf, download } from "./download.js";

/** @import { Condition } from "../common/glyphs.js" */
/** @import { Robot } from "../common/messages.js" */

const SILENT_AFTER_S = 5;
const BY_URGENCY = /** @type {Condition[]} */ (Object.keys(CONDITIONS));
const collator = new Intl.Collator(undefined, { numeric: true });

/** @type {(robot: Robot) => Condition} */
export const conditionOfRobot = (robot) =>
  robot.idle_s >= SILENT_AFTER_S ? "SILENT" : conditionOf(robot.state);

/** @type {(robot: Robot) => number} */
const rank = (robot) => BY_URGENCY.indexOf(conditionOfRobot(robot));

/** @type {(name: string) => string} */
export const linkTo = (name) => `#${new URLSearchParams({ robot: name })}`;

/** A robot's line, for as long as its condition lasts. */
class Row {
  #detail = element("span", { class: "muted number" });
  #link;

  /** @param {Robot} robot */
  constructor(robot) {
    const { name } = robot;
    this.condition = conditionOfRobot(robot);
    const icon = glyphIcon(CONDITIONS[this.condition]);
    const label = element("span", { class: "clipped spacer" }, name);
    this.#link = element("a", { href: linkTo(name), title: name }, icon, label, this.#detail);
    this.node = element("li", {}, this.#link);
  }

  /** @type {(robot: Robot, selected: boolean) => void} */
  update(robot, selected) {
    const age = this.condition === "SILENT" ? ` ${formatAge(robot.idle_s)}` : "";
    setText(this.#detail, CONDITIONS[this.condition].label + age);
    const current = selected ? "true" : null;
    if (this.#link.ariaCurrent !== current) this.#link.ariaCurrent = current;
  }
}

/** The searchable list, with those that need help first. */
export class RobotList {
  /**
   * Those that pass the search and the filter, in the list's order.
   * @type {Robot[]}
   */
  listed = [];
  /** @type {Robot[]} */
  #robots = [];
  #selected = "";
  /** @type {Condition | undefined} */
  #only;
  /** @type {Map<string, Row>} */
  #rows = new Map();
  #search = byId("search", HTMLInputElement);
  #filters;

  /** @param {() => void} onFilter */
  constructor(onFilter) {
    const refilter = () => {
      this.update(this.#robots, this.#selected);
      onFilter();
    };
    this.#filters = BY_URGENCY.map((condition) => {
      const count = element("span", { class: "number" });
      const button = element(
        "button",
        { type: "button" },
        legendEntry(CONDITIONS[condition]),
        count,
      );
      button.addEventListener("click", () => {
        this.#only = this.#only === condition ? undefined : condition;
        refilter();
      });
      byId("filters").append(button);
      return { condition, button, count };
    });
    this.#search.addEventListener("input", refilter);
    byId("export").addEventListener("click", () => this.#export());
  }

  /** @type {(robots: Robot[], selected: string) => void} */
  update(robots, selected) {
    [this.#robots, this.#selected] = [robots, selected];
    const query = this.#search.value.trim().toLowerCase();
    this.listed = robots
      .filter((robot) => !this.#only || conditionOfRobot(robot) === this.#only)
      .filter(({ name, map }) => `${name}\n${map}`.toLowerCase().includes(query))
      .sort((a, b) => rank(a) - rank(b) || collator.compare(a.name, b.name));
    this.#showCounts();
    this.#showRows();
  }

  #showCounts() {
    const total = this.#robots.length;
    let troubled = 0;
    for (const { condition, button, count } of this.#filters) {
      const number = this.#robots.filter((robot) => conditionOfRobot(robot) === condition).length;
      if (condition !== "STATE_TRACKING" && condition !== "SILENT") troubled += number;
      setText(count, formatCount(number));
      setPressed(button, condition === this.#only);
      button.classList.toggle("none", number === 0);
    }
    const some = this.listed.length < total ? `${formatCount(this.listed.length)} of ` : "";
    setText(byId("fleet-count"), `${some}${formatCount(total)} robot${total === 1 ? "" : "s"}`);
    const title = troubled ? `(${troubled}) fleetloc` : "fleetloc";
    if (document.title !== title) document.title = title;
    const hint = "Robots appear here with their first Reset.";
    setText(byId("no-robots"), total ? "No robot matches." : hint);
    byId("no-robots").hidden = this.listed.length > 0;
  }

  #showRows() {
    const list = byId("robots");
    // A row keeps its place among the others until its robot's condition changes.
    const conditions = new Map(this.listed.map((robot) => [robot.name, conditionOfRobot(robot)]));
    for (const [name, row] of this.#rows) {
      if (conditions.get(name) === row.condition) continue;
      row.node.remove();
      this.#rows.delete(name);
    }
    /** @type {Node | null} */
    let next = null;
    for (const robot of this.listed.toReversed()) {
      let row = this.#rows.get(robot.name);
      if (!row) {
        row = new Row(robot);
        this.#rows.set(robot.name, row);
        list.insertBefore(row.node, next);
      }
      row.update(robot, robot.name === this.#selected);
      next = row.node;
    }
  }

  #export() {
    const header = ["robot", "map", "state", "x", "y", "yaw", "map_fit", "idle_s"];
    const rows = this.listed.map(({ name, map, state, pose, map_fit, idle_s }) => {
      const stateName = state.replace("STATE_", "").toLowerCase();
      return [name, map, stateName, pose?.x_m, pose?.y_m, pose?.yaw_rad, map_fit, idle_s];
    });
    download("fleet.csv", csvOf([header, ...rows]));
  }
}
