// The colours are declared once, in theme.css. Canvases look them up here.

import { element, iconButton } from "./dom.js";

const STORAGE_KEY = "fleetloc-theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const changes = new EventTarget();
/** @type {Map<string, string>} */
const resolved = new Map();

function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem(STORAGE_KEY) ?? "";
  resolved.clear();
  changes.dispatchEvent(new Event("change"));
}
systemIsDark.addEventListener("change", applyTheme);
applyTheme();

/**
 * @param {string} name A colour of theme.css, without the dashes.
 * @returns {string} As rgb(...), in the present theme.
 */
export function color(name) {
  let value = resolved.get(name);
  if (value === undefined) {
    const probe = document.body.appendChild(element("span"));
    probe.style.color = `var(--${name})`;
    value = getComputedStyle(probe).color;
    probe.remove();
    resolved.set(name, value);
  }
  return value;
}

/** @param {() => void} listener */
export function onThemeChange(listener) {
  changes.addEventListener("change", listener);
}

/** @returns {HTMLButtonElement} */
export function themeButton() {
  const halfMoon = "M0-6.5A6.5 6.5 0 1 0 0 6.5A6.5 6.5 0 1 0 0-6.5V6.5M2-6V6M4-5V5";
  return iconButton("Switch between light and dark", halfMoon, () => {
    const system = systemIsDark.matches ? "dark" : "light";
    const next = (localStorage.getItem(STORAGE_KEY) ?? system) === "dark" ? "light" : "dark";
    if (next === system) localStorage.removeItem(STORAGE_KEY);
    else localStorage.setItem(STORAGE_KEY, next);
    applyTheme();
  });
}
