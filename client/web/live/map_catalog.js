import { call } from "./api.js";

/** @import { MapInfo, Robot } from "../common/messages.js" */

/** @type {(robot: Pick<Robot, "map" | "map_digest">) => string} */
const placeOf = ({ map, map_digest }) => `${map_digest} ${map}`;

/**
 * The server's maps, and which of them each robot belongs on. The versions of a name share a frame,
 * so they are one map here. Content that is no version of a loaded name goes by its digest.
 */
export class MapCatalog {
  /**
   * By name. Undefined until the server has answered.
   * @type {Map<string, MapInfo> | undefined}
   */
  loaded;
  /**
   * Where robots are whose map was deleted, and its name given to another.
   * @type {Set<string>}
   */
  #disowned = new Set();

  /** @param {Pick<Robot, "map" | "map_digest">} robot */
  mapOf(robot) {
    if (this.loaded?.has(robot.map) && !this.#disowned.has(placeOf(robot))) return robot.map;
    return this.nameOf(robot.map_digest) ?? robot.map_digest;
  }

  /** @param {string} digest */
  nameOf(digest) {
    return [...(this.loaded?.values() ?? [])].find((info) => info.digest === digest)?.name;
  }

  /** @param {string} map A name or a digest. */
  digestOf(map) {
    return this.loaded?.get(map)?.digest ?? map;
  }

  /** @type {(robots: Robot[], signal: AbortSignal) => Promise<void>} */
  async refresh(robots, signal) {
    const { maps } = await call("ListMaps", {}, signal);
    const robotsByMap = Map.groupBy(robots, ({ map }) => map);
    const disowned = [];
    for (const { name, digest } of maps) {
      const apart = robotsByMap.get(name)?.filter(({ map_digest }) => map_digest !== digest);
      if (!apart?.length) continue;
      const { versions } = await call("GetMapHistory", { map: name }, signal);
      const kept = new Set(versions.map((version) => version.digest));
      disowned.push(...apart.filter(({ map_digest }) => !kept.has(map_digest)).map(placeOf));
    }
    this.loaded = new Map(maps.map((info) => [info.name, info]));
    this.#disowned = new Set(disowned);
  }
}
