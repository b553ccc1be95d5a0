/** @import { Pose } from "./messages.js" */

/** @type {(metres: number) => string} */
export function formatLength(metres) {
  if (metres < 0.9995) return `${(metres * 100).toFixed(1)} cm`;
  return `${metres.toFixed(metres < 10 ? 2 : 1)} m`;
}

/**
 * Without the minus that toFixed leaves on a value that rounds to zero.
 * @type {(value: number, decimals: number) => string}
 */
const fixed = (value, decimals) => Number(value.toFixed(decimals)).toFixed(decimals);

/** @type {(degrees: number) => string} */
export const formatDegrees = (degrees) => `${fixed(degrees, 1)}°`;

/** @type {(share: number) => string} */
export const formatShare = (share) => `${Math.round(share * 100)} %`;

/** @type {(count: number) => string} */
export const formatCount = (count) => Math.round(count).toLocaleString("en");

/** @type {(pose: Pose) => string} */
export const formatPosition = (pose) => `${fixed(pose.x_m, 2)}, ${fixed(pose.y_m, 2)} m`;

/** @type {(seconds: number) => string} */
export function formatAge(seconds) {
  if (seconds < 120) return `${Math.floor(seconds)} s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.floor(seconds / 3600)} h` : `${Math.floor(seconds / 86400)} d`;
}

/**
 * As 4:05 or 1:04:05.
 * @type {(seconds: number) => string}
 */
export function formatClock(seconds) {
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  const parts = [...(hours ? [hours] : []), minutes, Math.floor(seconds) % 60];
  return parts.map((part, i) => String(part).padStart(i ? 2 : 1, "0")).join(":");
}

/**
 * The least of 1, 2, 5, 10, 20 and so on, at any scale, that is no less than `value`.
 * @type {(value: number) => number}
 */
export function roundUp(value) {
  const decade = 10 ** Math.floor(Math.log10(value));
  return decade * ([1, 2, 5].find((step) => step * decade >= value) ?? 10);
}
