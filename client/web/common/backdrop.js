import { boxAround } from "./camera.js";
import { GridTiles } from "./grid_tiles.js";

/** @import { Glyph } from "./glyphs.js" */
/** @import { MapPicture, Point } from "./messages.js" */
/** @import { Painter } from "./painter.js" */

/** @type {Glyph} */
export const LANDMARK = { label: "Landmark", path: "M0-6L5.5 4H-5.5Z", color: "wall" };

/** The layers of a map: grid, floor plan, zones and landmarks. */
export class Backdrop {
  #tiles;
  /**
   * The floor of a map that has no walls.
   * @type {Point[]}
   */
  #field = [];

  /** @param {MapPicture} picture */
  constructor({ map, runs }) {
    this.map = map;
    this.#tiles = map.grid && new GridTiles(map.grid, runs);
    if (map.bounds && !map.grid && !map.floor_plan) {
      const { min_x_m, min_y_m, max_x_m, max_y_m } = map.bounds;
      this.#field = [
        { x_m: min_x_m, y_m: min_y_m },
        { x_m: max_x_m, y_m: min_y_m },
        { x_m: max_x_m, y_m: max_y_m },
        { x_m: min_x_m, y_m: max_y_m },
      ];
    }
    this.bounds = boxAround([
      ...(this.#tiles?.outline ?? []),
      ...this.#field,
      ...(map.floor_plan?.boundary.vertices ?? []),
      ...map.zones.flatMap((zone) => zone.area.vertices),
      ...map.landmarks,
    ]);
  }

  /** @param {Painter} painter */
  draw(painter) {
    const { floor_plan, zones, landmarks } = this.map;
    this.#tiles?.draw(painter);
    painter.polygon(this.#field, "floor", { color: "line", width: 1 });
    if (floor_plan) {
      const wall = { color: "wall", width: 2 };
      painter.polygon(floor_plan.boundary.vertices, "floor", wall);
      for (const block of floor_plan.blocks) painter.polygon(block.vertices, "unknown", wall);
    }
    for (const { kind, area } of zones) {
      painter.polygon(area.vertices, "muted", { color: "muted", width: 1, dash: [3, 3] }, 0.15);
      const box = boxAround(area.vertices);
      if (!box || (box.right - box.left) * painter.camera.scale < 30) continue;
      painter.label(kind, { x_m: (box.left + box.right) / 2, y_m: box.top }, -9, "muted");
    }
    for (const landmark of landmarks) {
      painter.glyph(LANDMARK, landmark, { halo: true });
      if (landmark.id === undefined || painter.camera.scale < 15) continue;
      painter.label(String(landmark.id), landmark, 14, "muted");
    }
  }
}
