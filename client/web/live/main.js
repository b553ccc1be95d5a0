// Shows the view that the address names, and keeps it connected.

import { byId, setText } from "../common/dom.js";
import { themeButton } from "../common/theme.js";
import { ApiError, call, hasCode, messageOf, sleep, token } from "./api.js";
import { FleetView } from "./fleet_view.js";
import { MapsView } from "./maps_view.js";
import { showOutage, signIn } from "./notices.js";
import { PlaygroundView } from "./playground_view.js";

/** @import { Site } from "../common/messages.js" */

const RETRY_MS = 1000;
const fleet = new FleetView();
const maps = new MapsView();
const playground = new PlaygroundView();

/** @param {Site} site */
function showCaller({ caller, scenarios }) {
  const role = caller.role === "ROLE_OPERATOR" ? "operator" : "viewer";
  setText(byId("caller"), caller.name && `${caller.name} · ${role}`);
  byId("sign-out").hidden = !caller.name;
  byId("tabs").hidden = false;
  byId("playground-tab").hidden = !scenarios.length;
}

/**
 * Runs one view until it fails or wants to start again.
 * @param {AbortSignal} signal
 */
async function connect(signal) {
  const site = await call("GetSite", {}, signal);
  if (site.caller.role === "ROLE_ROBOT") {
    throw new ApiError("UNAUTHENTICATED", "This token is a robot's, which cannot see the fleet.");
  }
  showCaller(site);
  const place = new URLSearchParams(location.hash.slice(1));
  let shown = place.has("maps") ? "maps" : "fleet";
  if (place.has("playground") && site.scenarios.length) shown = "playground";
  for (const view of ["fleet", "maps", "playground"]) {
    byId(view).hidden = view !== shown;
    byId(`${view}-tab`).setAttribute("aria-current", String(view === shown));
  }
  if (shown === "playground") await playground.run(site, signal);
  else if (shown === "maps") await maps.run(site, place.get("maps") ?? "", signal);
  else await fleet.run(site, place.get("robot") ?? "", signal);
}

byId("header").append(themeButton());
byId("sign-out").addEventListener("click", () => {
  token.set("");
  location.reload();
});

let attempt = new AbortController();
addEventListener("hashchange", () => attempt.abort());
document.addEventListener("visibilitychange", () => attempt.abort());
for (;;) {
  attempt = new AbortController();
  const { signal } = attempt;
  try {
    // A hidden tab gives up its place among the viewers.
    await (document.hidden ? sleep(60000, signal) : connect(signal));
  } catch (error) {
    if (signal.aborted) continue;
    if (hasCode(error, "UNAUTHENTICATED")) {
      await signIn(messageOf(error));
    } else {
      // Anything else is a fault of the page's own.
      if (!(error instanceof ApiError)) console.error(error);
      showOutage(error);
      await sleep(RETRY_MS, signal);
    }
  } finally {
    attempt.abort();
  }
}
