import { Backdrop } from "../common/backdrop.js";
import { byId, isPressed, onToggle, setText } from "../common/dom.js";
import { formatCount } from "../common/format.js";
import { square } from "../common/glyphs.js";
import { color } from "../common/theme.js";
import { call, messageOf, sleep } from "./api.js";

/** @import { Glyph } from "../common/glyphs.js" */
/** @import { MapView } from "../common/map_view.js" */
/** @import { MapChanges, Robot } from "../common/messages.js" */
/** @import { Painter } from "../common/painter.js" */

const REFRESH_MS = 3000;

/** @type {Glyph[]} */
const CHANGES = [
  { label: "Appeared", path: square(4), color: "change" },
  { label: "Vanished", path: square(3.5), color: "change", stroke: 1.25 },
];

/** Which map the fleet view shows, with its picture and what has changed on its floor. */
export class MapPicker {
  /** Maps go by digest, since a name may be given to another map while robots use the old one. */
  digest = "";
  /** Why there is no map to see, if so. */
  note = "";
  #view;
  #choice = byId("map-choice", HTMLSelectElement);
  #toggle = byId("changes");
  /** @type {{name: string, digest: string}[]} */
  #loaded = [];
  #pictured = "";
  /** @type {MapChanges | undefined} */
  #changes;
  /** Aborted to refresh at once. */
  #rest = new AbortController();

  /**
   * @param {MapView} view
   * @param {() => void} onChoice Called when the viewer picks a map.
   */
  constructor(view, onChoice) {
    this.#view = view;
    this.#choice.addEventListener("change", () => {
      this.show(this.#choice.value);
      onChoice();
    });
    onToggle(this.#toggle, () => view.invalidate());
  }

  /** Whether the picture is that of the chosen map. */
  get ready() {
    return this.#pictured === this.digest && this.digest !== "";
  }

  /** @returns {Glyph[]} */
  get legend() {
    return isPressed(this.#toggle) && this.#changes?.patches.length ? CHANGES : [];
  }

  /** @param {string} digest */
  show(digest) {
    if (digest === this.digest) return;
    this.digest = this.#choice.value = digest;
    this.#pictured = "";
    this.#view.setBackdrop(undefined);
    this.#showChanges(undefined);
    this.note = digest ? "Loading the map…" : "";
    this.#rest.abort();
  }

  /**
   * Offers the loaded maps and those in use. Without a choice, it shows the busiest.
   * @param {Robot[]} robots
   */
  offer(robots) {
    const maps = new Map(this.#loaded.map(({ name, digest }) => [digest, { name, robots: 0 }]));
    for (const robot of robots) {
      const map = maps.get(robot.map_digest) ?? { name: robot.map, robots: 0 };
      maps.set(robot.map_digest, { ...map, robots: map.robots + 1 });
    }
    const entries = [...maps].sort(([, a], [, b]) => a.name.localeCompare(b.name));
    // The options are reused, since replacing them would close the menu under the viewer's hand.
    this.#choice.length = entries.length;
    entries.forEach(([digest, map], i) => {
      const option = this.#choice.options[i];
      if (option.value !== digest) option.value = digest;
      setText(option, `${map.name} (${map.robots})`);
    });
    if (this.#choice.value !== this.digest) this.#choice.value = this.digest;
    this.#choice.hidden = this.#toggle.hidden = !maps.size;
    if (!maps.has(this.digest)) {
      this.show(entries.sort(([, a], [, b]) => b.robots - a.robots).at(0)?.[0] ?? "");
    }
    if (!maps.size) this.note = "The server has no map yet. Load one with fleetloc map load.";
  }

  /** @param {AbortSignal} signal */
  async keepFresh(signal) {
    signal.addEventListener("abort", () => this.#rest.abort());
    while (!signal.aborted) {
      this.#rest = new AbortController();
      const rest = this.#rest.signal;
      await this.#refresh(rest).catch((error) => {
        // An outage is reported by the fleet's stream, and a picture at hand stays good.
        if (!rest.aborted && !this.ready) this.note = `Cannot show the map: ${messageOf(error)}`;
      });
      await sleep(REFRESH_MS, rest);
    }
  }

  /** @param {Painter} painter */
  paintChanges({ context, camera }) {
    if (!this.#changes || !isPressed(this.#toggle)) return;
    const side = Math.max(this.#changes.patch_side_m * camera.scale, 4);
    context.fillStyle = context.strokeStyle = color("change");
    context.lineWidth = 1.25;
    for (const patch of this.#changes.patches) {
      if (!camera.sees(patch, side)) continue;
      const [x, y] = [camera.x(patch.x_m) - side / 2, camera.y(patch.y_m) - side / 2];
      context.globalAlpha = 0.2 + 0.6 * patch.persistence;
      if (patch.kind === "KIND_APPEARED") context.fillRect(x, y, side, side);
      else context.strokeRect(x + 0.5, y + 0.5, side - 1, side - 1);
    }
    context.globalAlpha = 1;
  }

  /** @param {AbortSignal} signal Aborted when another map is chosen. */
  async #refresh(signal) {
    const map = this.digest;
    if (map && !this.ready) {
      const picture = await call("GetMapPicture", { map }, signal);
      signal.throwIfAborted();
      this.#view.setBackdrop(new Backdrop(picture));
      [this.#pictured, this.note] = [map, ""];
    }
    this.#loaded = (await call("ListMaps", {}, signal)).maps;
    if (map) this.#showChanges(await call("GetMapChanges", { map }, signal));
  }

  /** @param {MapChanges | undefined} changes */
  #showChanges(changes) {
    this.#changes = changes;
    setText(byId("change-count"), formatCount(changes?.patches.length ?? 0));
    this.#view.invalidate();
  }
}
