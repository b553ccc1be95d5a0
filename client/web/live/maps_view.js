import { byId, setOptions, setPressed, setText } from "../common/dom.js";
import { formatCount } from "../common/format.js";
import { call, hasCode, messageOf, sleep } from "./api.js";
import { AreaTool } from "./area_tool.js";
import { MapPanes } from "./map_panes.js";
import { askToConfirm, report, showLive } from "./notices.js";
import { VersionList, formatChanged } from "./version_list.js";

/** @import { MapChanges, MapVersion, Site } from "../common/messages.js" */

export const NO_MAPS_NOTE = "The server has no map yet. Load one with fleetloc map load.";
const REFRESH_MS = 3000;
/** The page rests this many times as long as a refresh took, so a large map is no steady load. */
const REST_PER_WORK = 4;
const KINDS = /** @type {const} */ (["appeared", "vanished", "discovered"]);
/** The codes by which the server says something about one map, and not that it is in trouble. */
const REFUSALS = ["NOT_FOUND", "FAILED_PRECONDITION", "INVALID_ARGUMENT", "RESOURCE_EXHAUSTED"];

/** @type {(name: string) => string} */
export const linkToMap = (name) => `#${new URLSearchParams({ maps: name })}`;

/** A map beside its proposal or an earlier version, and what an operator can do about them. */
export class MapsView {
  #name = "";
  #mayAct = false;
  /** @type {MapVersion[]} */
  #versions = [];
  /** @type {MapChanges | undefined} */
  #changes;
  /** The version beside the present one, or 0 for the proposal. */
  #picked = 0;
  /** Why there is little to see, if so. */
  #note = "";
  /** Aborted to refresh at once. */
  #rest = new AbortController();
  #choice = byId("maps-choice", HTMLSelectElement);
  #publish = byId("publish", HTMLButtonElement);
  #rollBack = byId("roll-back", HTMLButtonElement);
  /** @type {MapPanes} */
  #panes = new MapPanes((painter) => this.#tool.paint(painter));
  #tool = new AreaTool(this.#panes.views, () => this.#showControls());
  #history = new VersionList(byId("versions"), (version) => this.#pick(version));

  constructor() {
    this.#choice.addEventListener("change", () => (location.hash = linkToMap(this.#choice.value)));
    byId("show-proposal").addEventListener("click", () => this.#pick(0));
    this.#publish.addEventListener("click", () => this.#askToPublish());
    this.#rollBack.addEventListener("click", () => this.#askToRollBack());
  }

  get #version() {
    return this.#versions.at(-1)?.version ?? 0;
  }

  /**
   * @param {Site} site
   * @param {string} name Empty: the map that was shown last, or else the first.
   * @param {AbortSignal} signal
   */
  async run(site, name, signal) {
    this.#mayAct = site.caller.role === "ROLE_OPERATOR";
    if (name) this.#choose(name);
    this.#showControls();
    signal.addEventListener("abort", () => this.#rest.abort());
    while (!signal.aborted) {
      this.#rest = new AbortController();
      const rest = this.#rest.signal;
      const startedAt = performance.now();
      try {
        this.#note = await this.#refresh(rest);
      } catch (error) {
        if (rest.aborted) continue;
        if (!hasCode(error, ...REFUSALS)) throw error;
        this.#note = messageOf(error);
      }
      showLive();
      this.#showControls();
      await sleep(Math.max(REFRESH_MS, REST_PER_WORK * (performance.now() - startedAt)), rest);
    }
  }

  /** @param {string} name */
  #choose(name) {
    if (name !== this.#name) this.#forget();
    this.#name = name;
  }

  #forget() {
    [this.#versions, this.#changes, this.#picked, this.#note] = [[], undefined, 0, ""];
    this.#panes.clear();
    this.#tool.clear();
  }

  /** @param {number} version */
  #pick(version) {
    if (version !== this.#picked) this.#panes.show(this.#panes.other, "", "Loading…");
    this.#picked = version;
    this.#tool.clear();
    this.#rest.abort();
  }

  /**
   * @param {AbortSignal} signal
   * @returns {Promise<string>} A note, if one is due.
   */
  async #refresh(signal) {
    const names = (await call("ListMaps", {}, signal)).maps.map(({ name }) => name);
    if (!this.#name) this.#choose(names.at(0) ?? "");
    const map = this.#name;
    setOptions(
      this.#choice,
      names.map((name) => [name, name]),
      map,
    );
    if (!names.includes(map)) {
      this.#forget();
      return names.length ? `No map is named ${map}.` : NO_MAPS_NOTE;
    }
    this.#versions = (await call("GetMapHistory", { map }, signal)).versions;
    const earlier = this.#versions.slice(0, -1);
    if (!earlier.some(({ version }) => version === this.#picked)) this.#picked = 0;
    if (this.#changes?.version !== this.#version) this.#changes = undefined;
    await this.#refreshPresent(signal);
    if (!this.#picked && !this.#panes.present.backdrop?.map.grid) {
      this.#panes.show(this.#panes.other, "", "");
      return "Only a map with a grid gets proposals.";
    }
    if (!this.#picked) this.#changes = await call("GetMapChanges", { map }, signal);
    return this.#refreshOther(signal);
  }

  /** @param {AbortSignal} signal */
  async #refreshPresent(signal) {
    const [panes, map, version] = [this.#panes, this.#name, this.#version];
    const subject = JSON.stringify(this.#versions.at(-1));
    if (subject === panes.present.subject) return;
    const picture = await call("GetMapPicture", { map, version }, signal);
    panes.show(panes.present, subject, `Present: version ${version}`, picture);
  }

  /** @param {AbortSignal} signal */
  async #refreshOther(signal) {
    const [panes, map, picked] = [this.#panes, this.#name, this.#picked];
    const subject = JSON.stringify([panes.present.subject, picked || this.#changes?.changed]);
    if (subject === panes.other.subject) return "";
    const before = { map, version: this.#version };
    const after = picked ? { map, version: picked } : { map, proposed: true };
    const picture = await call("CompareMaps", { before, after }, signal);
    const caption = picked ? `Version ${picked}` : "Proposed";
    const compared = picture.change_runs.length > 0;
    panes.show(panes.other, subject, compared ? caption : `${caption}, not compared`, picture);
    return "";
  }

  #showControls() {
    const { changed, resolution_m = 0 } = this.#changes ?? {};
    for (const kind of KINDS) {
      const cells = Number(changed?.[kind] ?? 0);
      const text = `${formatCount(cells)} cells, ${(cells * resolution_m ** 2).toFixed(1)} m²`;
      setText(byId(`${kind}-cells`), this.#changes ? text : "–");
    }
    const proposed = !this.#picked && KINDS.some((kind) => Number(changed?.[kind]));
    const areas = this.#tool.areas.length;
    this.#tool.enable(this.#mayAct && proposed);
    this.#publish.disabled = !this.#mayAct || !proposed;
    setText(this.#publish, `Publish ${areas ? countAreas(areas) : "all"}…`);
    this.#rollBack.disabled = !this.#mayAct || !this.#picked;
    setText(this.#rollBack, this.#picked ? `Roll back to ${this.#picked}…` : "Roll back…");
    setPressed(byId("show-proposal"), !this.#picked);
    this.#history.show(this.#versions, this.#picked);
    byId("maps-read-only").hidden = this.#mayAct;
    setText(byId("maps-note"), this.#note);
    byId("maps-note").hidden = !this.#note;
  }

  async #askToPublish() {
    const request = { map: this.#name, areas: this.#tool.areas, expected_version: this.#version };
    const what = request.areas.length
      ? `the changes in ${countAreas(request.areas.length)}`
      : "all changes";
    const effect = `This makes ${what} the next version. Its robots move to it and keep their poses.`;
    if (!(await askToConfirm(`Publish ${request.map}?`, effect, "Publish"))) return;
    this.#finish(call("PublishMap", request), "There was nothing to publish there.");
  }

  async #askToRollBack() {
    const request = { map: this.#name, version: this.#picked, expected_version: this.#version };
    const effect = `Its robots move to the content of version ${request.version} and keep their poses. Version ${request.expected_version} stays in the history.`;
    if (!(await askToConfirm(`Roll back ${request.map}?`, effect, "Roll back"))) return;
    this.#finish(call("RollBackMap", request), "The map has that content already.");
  }

  /** @type {(action: Promise<{version?: MapVersion}>, noChange: string) => void} */
  #finish(action, noChange) {
    const outcome = action.then(({ version }) => {
      if (!version) return noChange;
      this.#pick(0);
      const counts = version.changed ? `: ${formatChanged(version.changed)}` : "";
      return `Version ${version.version} is in use${counts}.`;
    });
    report(outcome);
  }
}

/** @type {(count: number) => string} */
const countAreas = (count) => (count === 1 ? "1 area" : `${count} areas`);
