import { Backdrop } from "../common/backdrop.js";
import { square } from "../common/glyphs.js";
import { GridTiles } from "../common/grid_tiles.js";

/** @import { Glyph } from "../common/glyphs.js" */
/** @import { Palette } from "../common/grid_tiles.js" */
/** @import { MapPicture } from "../common/messages.js" */
/** @import { Painter } from "../common/painter.js" */

/** @type {Palette} */
const MOVABILITY = [0, 0.12, 0.24, 0.36].map((opacity) => ["movable", opacity]);
/** @type {Palette} Discovered floor and walls show through. */
const CHANGES = [
  ["floor", 0],
  ["discovered", 0.35],
  ["vanished", 1],
  ["appeared", 1],
];

/** @type {(label: string) => Glyph} */
const swatch = (label) => ({ label, path: square(4.5), color: label.toLowerCase() });

/** A map with what is movable or fixed on it, and what differs from another. */
export class AnnotatedBackdrop extends Backdrop {
  /** @type {Glyph[]} */
  legend = [];
  /** @type {GridTiles[]} */
  #overlays = [];

  /** @param {MapPicture} picture */
  constructor(picture) {
    super(picture);
    const { grid, movable_areas, fixed_areas } = picture.map;
    /** @type {(runs: number[], palette: Palette) => boolean} */
    const overlay = (runs, palette) => {
      if (!grid || !runs.some((run) => run & 3)) return false;
      this.#overlays.push(new GridTiles(grid, runs, palette));
      return true;
    };
    const learned = overlay(picture.movability_runs, MOVABILITY);
    if (overlay(picture.change_runs, CHANGES)) {
      this.legend.push(...["Appeared", "Vanished", "Discovered"].map(swatch));
    }
    if (learned || movable_areas.length) this.legend.push(swatch("Movable"));
    if (fixed_areas.length) this.legend.push(swatch("Fixed"));
  }

  /**
   * @override
   * @param {Painter} painter
   */
  draw(painter) {
    super.draw(painter);
    for (const { vertices } of this.map.movable_areas) {
      painter.polygon(vertices, "movable", { color: "movable", width: 2, dash: [6, 4] }, 0.2);
    }
    for (const { vertices } of this.map.fixed_areas) {
      painter.polygon(vertices, "fixed", { color: "fixed", width: 2 }, 0.2);
    }
    for (const overlay of this.#overlays) overlay.draw(painter);
  }
}
