// What the page tells the viewer about itself.

import { byId, setText } from "../common/dom.js";
import { circle, cross, legendEntry } from "../common/glyphs.js";
import { hasCode, messageOf, token } from "./api.js";

let noticeTimer = 0;
/** @type {Date | undefined} */
let lastHeard;
let live = false;

/**
 * Shows a line for a few seconds.
 * @param {string} text
 */
function notify(text) {
  setText(byId("notice"), text);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => setText(byId("notice"), ""), 6000);
}

/** @param {Promise<string>} outcome What to say when an action has succeeded. */
export function report(outcome) {
  outcome.then(notify, (error) => notify(`That failed: ${messageOf(error)}`));
}

/** @type {(question: string, effect: string, verb: string) => Promise<boolean>} */
export async function askToConfirm(question, effect, verb) {
  const dialog = byId("confirm", HTMLDialogElement);
  setText(byId("confirm-title"), question);
  setText(byId("confirm-effect"), effect);
  setText(byId("confirm-yes"), verb);
  return Boolean(await answerTo(dialog));
}

/** @param {HTMLDialogElement} dialog */
async function answerTo(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  return dialog.returnValue;
}

export function showLive() {
  lastHeard = new Date();
  if (live) return;
  live = true;
  byId("outage").hidden = true;
  byId("link").replaceChildren(legendEntry({ label: "Live", path: circle(3.5), color: "good" }));
}

/** @param {unknown} error */
export function showOutage(error) {
  live = false;
  let what = "The page cannot be updated.";
  if (hasCode(error, "NO_DASHBOARD")) what = "The dashboard is not answering.";
  if (hasCode(error, "UNAVAILABLE", "UNKNOWN", "DEADLINE_EXCEEDED")) {
    what = "The server is not answering.";
  }
  const stale = lastHeard ? ` This is how things stood at ${lastHeard.toLocaleTimeString()}.` : "";
  setText(byId("outage-what"), `${what}${stale} Trying again.`);
  setText(byId("outage-why"), messageOf(error));
  byId("outage").hidden = false;
  const offline = { label: "Offline", path: cross(3), color: "bad", stroke: 2 };
  byId("link").replaceChildren(legendEntry(offline));
}

/**
 * Resolves once the viewer has entered a token.
 * @param {string} refusal What was wrong with the last one.
 * @returns {Promise<void>}
 */
export async function signIn(refusal) {
  const [dialog, input] = [byId("sign-in", HTMLDialogElement), byId("token", HTMLInputElement)];
  setText(byId("sign-in-error"), token.get() ? refusal : "");
  token.set((await answerTo(dialog)) ? input.value.trim() : "");
  input.value = "";
}
