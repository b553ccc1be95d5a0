import { element } from "../common/dom.js";
import { formatCount } from "../common/format.js";

/** @import { ChangedCells, MapVersion } from "../common/messages.js" */

/** @type {(changed: ChangedCells) => string} */
export function formatChanged({ appeared, vanished, discovered }) {
  const [a, v, d] = [appeared, vanished, discovered].map((cells) => formatCount(Number(cells)));
  return `${a} cells appeared, ${v} vanished, ${d} discovered`;
}

/** @type {(version: MapVersion) => string} */
function causeOf({ cause, restored_version, author }) {
  const what = {
    CAUSE_UNSPECIFIED: "Made",
    CAUSE_UPLOAD: "Uploaded",
    CAUSE_PUBLISH: "Published",
    CAUSE_SCHEDULE: "Published on schedule",
    CAUSE_ROLLBACK: `Rolled back to ${restored_version}`,
  }[cause];
  return author ? `${what} by ${author}` : what;
}

/** @type {(time: string) => string} */
const formatTime = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** A map's history, the newest first. An earlier version can be picked, to be looked at. */
export class VersionList {
  #list;
  #onPick;
  #shownKey = "";

  /**
   * @param {HTMLElement} list
   * @param {(version: number) => void} onPick
   */
  constructor(list, onPick) {
    this.#list = list;
    this.#onPick = onPick;
  }

  /** @type {(versions: MapVersion[], picked: number) => void} */
  show(versions, picked) {
    // The rows stay while they can, or the keyboard's focus would be lost.
    const key = JSON.stringify(versions);
    if (key !== this.#shownKey) {
      this.#list.replaceChildren(...versions.toReversed().map((entry, i) => this.#row(entry, !i)));
    }
    this.#shownKey = key;
    for (const button of this.#list.querySelectorAll("button")) {
      button.setAttribute("aria-pressed", String(Number(button.value) === picked));
    }
  }

  /** @type {(entry: MapVersion, present: boolean) => HTMLElement} */
  #row(entry, present) {
    const { version, time, changed } = entry;
    const lines = [causeOf(entry), time && formatTime(time), changed && formatChanged(changed)];
    const button = element(
      "button",
      { type: "button", class: "choice", value: String(version) },
      `Version ${version}${present ? " (present)" : ""}`,
      ...lines.flatMap((line) => (line ? element("small", {}, line) : [])),
    );
    button.disabled = present;
    button.addEventListener("click", () => this.#onPick(version));
    return element("li", {}, button);
  }
}
