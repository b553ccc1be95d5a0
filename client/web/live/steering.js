import { byId, iconButton } from "../common/dom.js";

/** @import { Twist } from "../common/messages.js" */

const SPEED_M_S = 1.2;
const TURN_RAD_S = 1.3;

const DIRECTIONS = [
  { label: "Forward", keys: ["ArrowUp", "KeyW"], path: "M-4 2L0-2L4 2", forward: 1, turn: 0 },
  { label: "Left", keys: ["ArrowLeft", "KeyA"], path: "M2-4L-2 0L2 4", forward: 0, turn: 1 },
  { label: "Back", keys: ["ArrowDown", "KeyS"], path: "M-4-2L0 2L4-2", forward: -1, turn: 0 },
  { label: "Right", keys: ["ArrowRight", "KeyD"], path: "M-2-4L2 0L-2 4", forward: 0, turn: -1 },
];

/** @typedef {typeof DIRECTIONS[number]} Direction */

/**
 * Whether a key is meant for the playground as a whole, and not for a control or the browser.
 * @param {KeyboardEvent} event
 */
export function isPlaygroundKey({ target, ctrlKey, metaKey, altKey }) {
  if (byId("playground").hidden || ctrlKey || metaKey || altKey) return false;
  return !(target instanceof HTMLSelectElement || target instanceof HTMLInputElement);
}

/** A menu or slider that was set by mouse or touch gives the keys back to the robot. */
function releaseControlsAfterPointing() {
  let pointing = false;
  addEventListener("pointerdown", () => (pointing = true));
  addEventListener("keydown", () => (pointing = false));
  byId("playground").addEventListener("change", ({ target }) => {
    if (pointing && target instanceof HTMLElement) target.blur();
  });
}

/** The arrow keys, W, A, S and D, and buttons for a touch screen. */
export class Steering {
  /** @type {Set<Direction>} */
  #held = new Set();
  /**
   * Pressed since the last step, so that a short press moves the robot too.
   * @type {Set<Direction>}
   */
  #tapped = new Set();

  /** @param {() => void} onSteer */
  constructor(onSteer) {
    /** @param {Direction} direction */
    const press = (direction) => {
      this.#held.add(direction);
      this.#tapped.add(direction);
      onSteer();
    };
    for (const direction of DIRECTIONS) {
      const release = () => this.#held.delete(direction);
      const button = iconButton(direction.label, direction.path, () => {
        press(direction);
        release();
      });
      button.addEventListener("pointerdown", () => press(direction));
      button.addEventListener("pointerleave", release);
      byId("pad").append(button);
      /** @param {KeyboardEvent} event */
      const keyDown = (event) => {
        if (!direction.keys.includes(event.code) || !isPlaygroundKey(event)) return;
        event.preventDefault();
        press(direction);
      };
      // Before the map, which would pan.
      addEventListener("keydown", keyDown, { capture: true });
      addEventListener("keyup", (event) => direction.keys.includes(event.code) && release());
    }
    addEventListener("blur", () => this.#held.clear());
    releaseControlsAfterPointing();
  }

  /** @returns {Twist} The velocity for the next step. */
  take() {
    const twist = { forward_m_s: 0, turn_rad_s: 0 };
    for (const { forward, turn } of new Set([...this.#held, ...this.#tapped])) {
      twist.forward_m_s += forward * SPEED_M_S;
      twist.turn_rad_s += turn * TURN_RAD_S;
    }
    this.#tapped.clear();
    return twist;
  }
}
