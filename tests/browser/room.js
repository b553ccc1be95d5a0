// A room of 10 m by 6 m whose map is out of date: a pillar is gone, and a post stands at (8, 4).

import { writeFileSync } from "node:fs";
import { join } from "node:path";

const CELL_M = 0.05;
const [COLUMNS, ROWS] = [201, 121];

/** The pillar is a square of 1 m. The room is shifted along x, and `more` is further YAML. */
export function writeGridRoom(
  folder,
  { name = "room", pillar = [2, 2], shift_m = 0, more = "" } = {},
) {
  const [left, bottom] = pillar.map((metres) => Math.round(metres / CELL_M));
  const greys = Array.from({ length: COLUMNS * ROWS }, (_, i) => {
    const [column, row] = [i % COLUMNS, ROWS - 1 - Math.floor(i / COLUMNS)];
    const fromPillar = Math.max(Math.abs(column - left - 10), Math.abs(row - bottom - 10));
    if (column % (COLUMNS - 1) === 0 || row % (ROWS - 1) === 0 || fromPillar === 10) return 0;
    return fromPillar < 10 ? 205 : 254;
  });
  writeFileSync(join(folder, `${name}.pgm`), `P2 ${COLUMNS} ${ROWS} 255\n${greys.join("\n")}\n`);
  const path = join(folder, `${name}.yaml`);
  const placement = `resolution: ${CELL_M}\norigin: [${shift_m - CELL_M / 2}, ${-CELL_M / 2}, 0]`;
  const greyRule = "negate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196";
  writeFileSync(path, `image: ${name}.pgm\n${placement}\n${greyRule}\n${more}\n`);
  return path;
}

function scanFrom(x, y) {
  const ranges_m = Array.from({ length: 360 }, (_, degrees) => {
    const [dx, dy] = [Math.cos, Math.sin].map((f) => f(((degrees + 0.5) * Math.PI) / 180));
    const [along, aside] = [(8 - x) * dx + (4 - y) * dy, (8 - x) * dy - (4 - y) * dx];
    if (along > 0 && Math.abs(aside) < 0.3) return along - Math.sqrt(0.09 - aside ** 2);
    return Math.min(((dx > 0 ? 10 : 0) - x) / dx, ((dy > 0 ? 6 : 0) - y) / dy);
  });
  return { angle_min_rad: Math.PI / 360, angle_increment_rad: Math.PI / 180, ranges_m };
}

/** A log of a robot that stands at (3, 1). */
export function writeStandstill(folder) {
  const scans = [scanFrom(3, 1)];
  const updates = Array.from({ length: 10 }, (_, i) => ({ stamp_s: i, odometry: {}, scans }));
  return writeLog(folder, updates);
}

function writeLog(folder, updates) {
  const path = join(folder, "drive.jsonl");
  writeFileSync(path, updates.map((update) => `${JSON.stringify({ update })}\n`).join(""));
  return path;
}

/** Four robots drive to and fro from (3, 1), on the loaded map of that name. */
export function driveThroughRoom(fleetloc, folder, map) {
  const updates = Array.from({ length: 240 }, (_, i) => {
    const x_m = 7 - Math.abs((i % 120) - 60) / 15;
    return { stamp_s: i, odometry: { x_m }, scans: [scanFrom(x_m, 1)] };
  });
  const log = writeLog(folder, updates);
  for (const robot of ["a", "b", "c", "d"]) {
    fleetloc("replay", "--map", map, "--log", log, "--initial-pose=3,1,0", "--session", robot);
  }
}
