import { Backdrop } from "../common/backdrop.js";
import { byId, isPressed, onToggle, setOptions, setText } from "../common/dom.js";
import { formatCount } from "../common/format.js";
import { square } from "../common/glyphs.js";
import { color } from "../common/theme.js";
import { call, messageOf, sleep } from "./api.js";
import { MapCatalog } from "./map_catalog.js";
import { NO_MAPS_NOTE, linkToMap } from "./maps_view.js";

/** @import { Glyph } from "../common/glyphs.js" */
/** @import { MapView } from "../common/map_view.js" */
/** @import { MapChanges, Robot } from "../common/messages.js" */
/** @import { Painter } from "../common/painter.js" */

const REFRESH_MS = 3000;
/** A robot in doubt about its floor switches between a few maps again and again. */
const KEPT_PICTURES = 4;

/** @type {Glyph[]} */
const CHANGES = [
  { label: "Appeared", path: square(4), color: "change" },
  { label: "Vanished", path: square(3.5), color: "change", stroke: 1.25 },
];

/** Which map the fleet view shows, with its picture and what has changed on its floor. */
export class MapPicker {
  /** A name, or the digest of content that has none. */
  shown = "";
  /** Why there is no map to see, if so. */
  note = "";
  #view;
  #choice = byId("map-choice", HTMLSelectElement);
  #toggle = byId("changes");
  #catalog = new MapCatalog();
  /** @type {Robot[]} */
  #robots = [];
  /** The digest of the picture in view, if any. */
  #pictured = "";
  /**
   * By digest, the oldest first.
   * @type {Map<string, Backdrop>}
   */
  #pictures = new Map();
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
    return this.#pictured !== "";
  }

  /** @returns {Glyph[]} */
  get legend() {
    return isPressed(this.#toggle) && this.#changes?.patches.length ? CHANGES : [];
  }

  /** @param {Pick<Robot, "map" | "map_digest">} robot */
  mapOf(robot) {
    return this.#catalog.mapOf(robot);
  }

  /**
   * @param {string} map
   * @returns {boolean} Whether the view has changed to other content.
   */
  show(map) {
    if (map === this.shown || !this.#catalog.loaded) return false;
    this.shown = this.#choice.value = map;
    byId("maps-tab", HTMLAnchorElement).hash = linkToMap(this.#catalog.loaded.has(map) ? map : "");
    this.#showChanges(undefined);
    this.#rest.abort();
    const digest = this.#catalog.digestOf(map);
    if (digest === this.#pictured) return false;
    const backdrop = this.#pictures.get(digest);
    this.#pictured = backdrop ? digest : "";
    this.#view.setBackdrop(backdrop);
    this.note = map && !backdrop ? "Loading the map…" : "";
    return true;
  }

  /**
   * Offers the loaded maps and those in use. Without a choice, it shows the busiest.
   * @param {Robot[]} robots
   */
  offer(robots) {
    this.#robots = robots;
    const { loaded } = this.#catalog;
    if (!loaded) return;
    const maps = new Map([...loaded.keys()].map((name) => [name, { name, robots: 0 }]));
    for (const [map, present] of Map.groupBy(robots, (robot) => this.mapOf(robot))) {
      maps.set(map, { name: loaded.has(map) ? map : present[0].map, robots: present.length });
    }
    const entries = [...maps].sort(([, a], [, b]) => a.name.localeCompare(b.name));
    setOptions(
      this.#choice,
      entries.map(([map, { name, robots: count }]) => [map, `${name} (${count})`]),
      this.shown,
    );
    this.#choice.hidden = this.#toggle.hidden = !maps.size;
    if (!maps.has(this.shown)) {
      const busiest = entries.sort(([, a], [, b]) => b.robots - a.robots).at(0)?.[0];
      this.show(this.#catalog.nameOf(this.shown) ?? busiest ?? "");
    }
    if (!maps.size) this.note = NO_MAPS_NOTE;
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
    await this.#catalog.refresh(this.#robots, signal);
    const map = this.shown;
    if (!map) return;
    const digest = this.#catalog.digestOf(map);
    if (digest !== this.#pictured) {
      const backdrop = this.#pictures.get(digest) ?? (await this.#fetchPicture(digest, signal));
      signal.throwIfAborted();
      this.#view.replaceBackdrop(backdrop);
      [this.#pictured, this.note] = [digest, ""];
      this.#showChanges(undefined);
    }
    this.#showChanges(await call("GetMapChanges", { map }, signal));
  }

  /** @type {(digest: string, signal: AbortSignal) => Promise<Backdrop>} */
  async #fetchPicture(digest, signal) {
    const backdrop = new Backdrop(await call("GetMapPicture", { map: digest }, signal));
    this.#pictures.set(digest, backdrop);
    const [oldest] = this.#pictures.keys();
    if (this.#pictures.size > KEPT_PICTURES) this.#pictures.delete(oldest);
    return backdrop;
  }

  /** @param {MapChanges | undefined} changes */
  #showChanges(changes) {
    this.#changes = changes;
    setText(byId("change-count"), formatCount(changes?.patches.length ?? 0));
    this.#view.invalidate();
  }
}
