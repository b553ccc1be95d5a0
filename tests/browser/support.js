// Real processes on loopback, and pages that fail their test on any console error.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

const BUILD = process.env.FLEETLOC_BUILD ?? join(import.meta.dirname, "../../build");
const PATIENCE_MS = 90000;

export function launchBrowser() {
  const executablePath =
    process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking"];
  return chromium.launch({ executablePath, args });
}

export function tempFolder(t) {
  const folder = mkdtempSync(join(tmpdir(), "fleetloc-browser-"));
  t.after(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

export function run(program, ...args) {
  return execFileSync(join(BUILD, program), args, { encoding: "utf8" });
}

/** Starts a program that ends with the test, and waits for the line that says where it is. */
async function start(t, prefix, program, args) {
  const child = spawn(join(BUILD, program), args);
  let log = "";
  child.stderr.on("data", (text) => (log += text));
  const exited = once(child, "exit");
  const kill = () => child.kill("SIGKILL") && exited;
  t.after(kill);
  for await (const line of createInterface(child.stdout)) {
    if (line.startsWith(prefix)) return { address: line.slice(prefix.length), kill };
  }
  throw new Error(`${program} ended: ${log}`);
}

export function startServer(t, { listen = "127.0.0.1:0", state = ":memory:", flags = [] } = {}) {
  const args = ["--listen", listen, "--state", state, ...flags];
  return start(t, "listening on ", "fleetloc-server", args);
}

/** A server with TLS, and a token for the viewer vera and for the operator otto. */
export async function startGuardedServer(t) {
  const keys = join(tempFolder(t), "keys");
  const callers = ["--viewer", "vera", "--operator", "otto"];
  const lines = run("fleetloc-server", "credentials", "create", keys, ...callers)
    .trim()
    .split("\n");
  const tokens = Object.fromEntries(lines.map((line) => line.split(/\s+/, 2).reverse()));
  const { address } = await startServer(t, { flags: ["--credentials", keys] });
  return { tokens, flags: ["--server", address, "--ca-file", join(keys, "server.crt")] };
}

export async function startDashboard(t, ...flags) {
  const args = ["dashboard", "--listen", "127.0.0.1:0", ...flags];
  return new URL((await start(t, "serving ", "fleetloc", args)).address).origin;
}

/** A page whose test fails on a console error, or on a request to anywhere but `url`'s origin. */
export async function withPage(browser, url, body) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 760 }, locale: "en-GB" });
  page.setDefaultTimeout(PATIENCE_MS);
  const faults = [];
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("request", (request) => {
    const own = url.startsWith("file:") ? url : new URL(url).origin;
    const inside = [own, "data:", "blob:"].some((start) => request.url().startsWith(start));
    if (!inside) faults.push(`a request to ${request.url()}`);
  });
  try {
    await page.goto(url);
    await body(page);
  } finally {
    await page.close();
    assert.deepEqual(faults, []);
  }
}

export async function eventually(what, condition) {
  const deadline = Date.now() + PATIENCE_MS;
  while (!(await condition())) {
    assert.ok(Date.now() < deadline, `Timed out waiting until ${what}.`);
    await sleep(30);
  }
}

async function call(dashboard, method, request, token = "") {
  const headers = { "Content-Type": "application/json", Authorization: `Bearer ${token}` };
  const body = JSON.stringify(request);
  const response = await fetch(`${dashboard}/api/${method}`, { method: "POST", headers, body });
  if (response.headers.has("Fleetloc-Error")) throw new Error(await response.text());
  return response.json();
}

/** A simulated robot, by way of the playground, that moves only when the test says so. */
export async function startRobot(dashboard, request, token) {
  const { run: id, map, frame } = await call(dashboard, "StartRun", { seed: 1, ...request }, token);
  const step = (fields) => call(dashboard, "Step", { run: id, ...fields }, token);
  return { map, frame, step };
}

export const button = (page, name) => page.getByRole("button", { name, exact: true });

export async function signIn(page, token) {
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
}

export const fact = (page, label) =>
  page.locator(`dt:text-is("${label}") + dd`).locator("visible=true");

export const readout = (page, title) =>
  page.getByRole("figure", { name: title, exact: true }).locator("output");

export function metres(text) {
  return Number.parseFloat(text) / (text.endsWith("cm") ? 100 : 1);
}

/** Counts and boxes the pixels of a theme's colour in a map's layer: 0 below, 1 above; then the next map's. */
export function pixelsOf(page, layer, color) {
  return page
    .locator(".map:visible canvas")
    .nth(layer)
    .evaluate((canvas, name) => {
      const probe = document.body.appendChild(document.createElement("span"));
      probe.style.color = `var(--${name})`;
      const wanted = getComputedStyle(probe).color.match(/\d+/g).map(Number);
      probe.remove();
      const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
      const found = { count: 0, left: Infinity, right: 0, top: Infinity, bottom: 0 };
      const origin = canvas.getBoundingClientRect();
      for (let i = 0; i < data.length; i += 4) {
        if (data[i + 3] < 100 || wanted.some((value, k) => Math.abs(data[i + k] - value) > 6))
          continue;
        const [x, y] = [
          origin.x + ((i / 4) % canvas.width),
          origin.y + Math.floor(i / 4 / canvas.width),
        ];
        found.count++;
        [found.left, found.right] = [Math.min(found.left, x), Math.max(found.right, x)];
        [found.top, found.bottom] = [Math.min(found.top, y), Math.max(found.bottom, y)];
      }
      return found;
    }, color);
}
