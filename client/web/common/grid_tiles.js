import { boxAround } from "./camera.js";
import { element } from "./dom.js";
import { pointIn } from "./painter.js";
import { color } from "./theme.js";

/** @import { OccupancyGrid, Point } from "./messages.js" */
/** @import { Painter } from "./painter.js" */

/** @typedef {[color: string, opacity: number][]} Palette For each kind of run. */

/** @type {Palette} */
const CELLS = [
  ["unknown", 1],
  ["floor", 1],
  ["wall", 1],
];
const TILE_SIDE = 512;
/** A megabyte each, and enough for a 4K screen twice over. */
const MAX_TILES = 128;

/**
 * Draws a grid of any size from its runs (see MapPicture in page.proto). Only the tiles in view
 * are ever expanded, at the detail that the zoom needs. The highest kind in a pixel wins, so thin
 * walls stay visible from afar.
 */
export class GridTiles {
  /**
   * The corners of the part whose kind is not 0.
   * @type {Point[]}
   */
  outline = [];
  #grid;
  #runs;
  #palette;
  /** The index of each row's first run, and of the end. */
  #rowStarts;
  /**
   * The least recently used first.
   * @type {Map<string, HTMLCanvasElement>}
   */
  #tiles = new Map();

  /**
   * @param {OccupancyGrid} grid
   * @param {number[]} runs
   */
  constructor(grid, runs, palette = CELLS) {
    this.#palette = palette;
    this.#grid = grid;
    this.#runs = Uint32Array.from(runs);
    this.#rowStarts = new Uint32Array(grid.height + 1);
    let [left, right, bottom, top] = [Infinity, 0, Infinity, 0];
    for (let row = 0, i = 0; row < grid.height; row++) {
      for (let column = 0; column < grid.width && i < runs.length; i++) {
        const end = column + (runs[i] >>> 2);
        if (runs[i] & 3) {
          left = Math.min(left, column);
          right = Math.max(right, end);
          bottom = Math.min(bottom, row);
          top = row + 1;
        }
        column = end;
      }
      this.#rowStarts[row + 1] = i;
    }
    if (left > right) return;
    this.outline = [left, right].flatMap((x) => [this.#corner(x, bottom), this.#corner(x, top)]);
  }

  /** @param {Painter} painter */
  draw({ context, camera }) {
    const { width, height, resolution_m, origin } = this.#grid;
    const cellPixels = resolution_m * camera.scale;
    const level = Math.max(0, Math.round(-Math.log2(cellPixels * devicePixelRatio)));
    const span = TILE_SIDE << level;
    const seen = boxAround(
      [0, camera.width].flatMap((x) =>
        [0, camera.height].map((y) => this.#cellAt(camera.pointAt(x, y))),
      ),
    );
    if (!seen) return;
    /** @type {(cell: number) => number} */
    const tileStart = (cell) => Math.max(0, Math.floor(cell / span)) * span;

    context.imageSmoothingEnabled = cellPixels * devicePixelRatio < 2;
    for (let row = tileStart(seen.bottom); row < Math.min(height, seen.top); row += span) {
      for (
        let column = tileStart(seen.left);
        column < Math.min(width, seen.right);
        column += span
      ) {
        const corner = this.#corner(column, row);
        context.save();
        context.translate(camera.x(corner.x_m), camera.y(corner.y_m));
        context.scale(1, -1);
        context.rotate(origin?.yaw_rad ?? 0);
        // Half a pixel of overlap hides the seams.
        const side = span * cellPixels + 0.5;
        context.drawImage(this.#tile(level, column, row), 0, 0, side, side);
        context.restore();
      }
    }
  }

  /** @type {(column: number, row: number) => Point} */
  #corner(column, row) {
    const { origin = { x_m: 0, y_m: 0, yaw_rad: 0 }, resolution_m } = this.#grid;
    return pointIn(origin, column * resolution_m, row * resolution_m);
  }

  /**
   * The inverse of #corner: x and y are in cells.
   * @type {(point: Point) => Point}
   */
  #cellAt(point) {
    const { origin, resolution_m } = this.#grid;
    const zero = this.#corner(0, 0);
    const unturned = { x_m: 0, y_m: 0, yaw_rad: -(origin?.yaw_rad ?? 0) };
    const [dx, dy] = [point.x_m - zero.x_m, point.y_m - zero.y_m];
    return pointIn(unturned, dx / resolution_m, dy / resolution_m);
  }

  /** @type {(level: number, column: number, row: number) => HTMLCanvasElement} */
  #tile(level, column, row) {
    const key = [level, column, row, color("floor")].join();
    const tile = this.#tiles.get(key) ?? paintTile(this.#pool(level, column, row), this.#palette);
    this.#tiles.delete(key);
    this.#tiles.set(key, tile);
    const [oldest] = this.#tiles.keys();
    if (this.#tiles.size > MAX_TILES) this.#tiles.delete(oldest);
    return tile;
  }

  /**
   * The highest kind among the 2^level by 2^level cells of each of a tile's pixels.
   * @type {(level: number, left: number, bottom: number) => Uint8Array}
   */
  #pool(level, left, bottom) {
    const kinds = new Uint8Array(TILE_SIDE * TILE_SIDE);
    const span = TILE_SIDE << level;
    for (let row = bottom; row < Math.min(bottom + span, this.#grid.height); row++) {
      const line = ((row - bottom) >> level) * TILE_SIDE;
      let start = -left;
      for (let i = this.#rowStarts[row]; i < this.#rowStarts[row + 1] && start < span; i++) {
        const kind = this.#runs[i] & 3;
        const end = start + (this.#runs[i] >>> 2);
        if (kind && end > 0) {
          const last = line + ((Math.min(end, span) - 1) >> level);
          for (let pixel = line + (Math.max(start, 0) >> level); pixel <= last; pixel++) {
            if (kinds[pixel] < kind) kinds[pixel] = kind;
          }
        }
        start = end;
      }
    }
    return kinds;
  }
}

/** @type {(kinds: Uint8Array, palette: Palette) => HTMLCanvasElement} */
function paintTile(kinds, palette) {
  const channels = palette.flatMap(([name, opacity]) => [
    ...(color(name).match(/\d+/g) ?? []).map(Number),
    255 * opacity,
  ]);
  const colors = new Uint32Array(Uint8Array.from(channels).buffer);
  const image = new ImageData(TILE_SIDE, TILE_SIDE);
  const pixels = new Uint32Array(image.data.buffer);
  for (let i = 0; i < kinds.length; i++) pixels[i] = colors[kinds[i]];
  const canvas = element("canvas", { width: `${TILE_SIDE}`, height: `${TILE_SIDE}` });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}
