import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { driveThroughRoom, writeGridRoom } from "./room.js";
import {
  button,
  eventually,
  fact,
  launchBrowser,
  metres,
  pixelsOf,
  readout,
  run,
  signIn,
  startDashboard,
  startGuardedServer,
  startRobot,
  startServer,
  tempFolder,
  withPage,
} from "./support.js";

const browser = await launchBrowser();
after(() => browser.close());

const state = (page) => page.locator(".state:visible .entry").textContent();

async function downloaded(page, name) {
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, name).click()]);
  return download.path();
}

/** A room of 10 m by 6 m with a pillar. */
function writeRoom(folder) {
  const path = join(folder, "room.yaml");
  const boundary = "[[0, 0], [10, 0], [10, 6], [0, 6]]";
  writeFileSync(path, `floor_plan: {boundary: ${boundary}, blocks: [[[2, 2], [3, 2], [3, 3]]]}\n`);
  return path;
}

test("the playground localizes globally, and recovers from a kidnap", async (t) => {
  const dashboard = await startDashboard(t, "--playground");
  await withPage(browser, `${dashboard}/#playground`, async (page) => {
    const error = async () => metres(await readout(page, "Error against the truth").textContent());
    const found = async () => (await state(page)) === "Tracking" && (await error()) < 0.2;
    assert.equal(await page.getByLabel("Start").inputValue(), "unknown");
    await eventually("the robot is found", found);
    await eventually(
      "its scan is drawn",
      async () => (await pixelsOf(page, 1, "good")).count > 300,
    );

    await page.getByLabel("Recovery").selectOption("Off");
    await button(page, "Kidnap").click();
    await eventually(
      "it is lost",
      async () => (await state(page)) === "Lost" && (await error()) > 1,
    );
    await page.getByLabel("Recovery").selectOption("Search the map");
    await eventually("it is found again", found);
    assert.ok(Number(await fact(page, "Jumps").textContent()) >= 1);
  });
});

test("the playground steps, tunes, drives by keyboard and shows the EKF", async (t) => {
  const dashboard = await startDashboard(t, "--playground");
  await withPage(browser, `${dashboard}/#playground`, async (page) => {
    await page.getByLabel("Scenario").selectOption("beacons");
    await page.getByLabel("Filter").selectOption("Textbook");
    await page.getByLabel("Start").selectOption("Pose known");
    const particles = readout(page, "Particles");
    await particles.filter({ hasText: "1,000" }).waitFor();
    await eventually(
      "the EKF tracks",
      async () => metres(await fact(page, "EKF's error").textContent()) < 1,
    );
    await page.getByRole("slider", { name: "Particles" }).fill("4");
    await particles.filter({ hasText: /^200$/ }).waitFor();

    for (const stage of ["1 Predict", "2 Weigh", "3 Resample", "1 Predict"]) {
      await button(page, "Step").click();
      await page.getByText(stage).waitFor();
    }

    const before = await pixelsOf(page, 1, "text");
    await page.keyboard.down("ArrowDown");
    await eventually("the true robot has moved", async () => {
      const now = await pixelsOf(page, 1, "text");
      return now.count > 0 && Math.hypot(now.left - before.left, now.top - before.top) > 20;
    });
    assert.equal(await button(page, "Tour").getAttribute("aria-pressed"), "false");
  });
});

test("an operator settles an ambiguous robot by dragging its pose, and kidnaps it", async (t) => {
  const dashboard = await startDashboard(t, "--playground");
  const robot = await startRobot(dashboard, { scenario: "ring" });
  const stand = () => robot.step({ drive: {} });
  const { truth } = await stand();
  await withPage(browser, dashboard, async (page) => {
    await page.locator("#robots a").click();
    await eventually(
      "it is ambiguous",
      async () => (await stand()) && (await state(page)) === "Ambiguous",
    );

    // The walls' place on the screen tells where the true pose is.
    await eventually("the map is drawn", async () => (await pixelsOf(page, 0, "wall")).count > 0);
    const walls = await pixelsOf(page, 0, "wall");
    const { vertices } = robot.map.map.floor_plan.boundary;
    const [xs, ys] = [vertices.map((v) => v.x_m), vertices.map((v) => v.y_m)];
    const scale = (walls.right - walls.left) / (Math.max(...xs) - Math.min(...xs));
    const x = walls.left + (truth.x_m - Math.min(...xs)) * scale;
    const y = walls.top + (Math.max(...ys) - truth.y_m) * scale;

    await button(page, "Set pose").click();
    await page.mouse.move(x, y);
    await page.mouse.down();
    await page.mouse.move(x + 50 * Math.cos(truth.yaw_rad), y - 50 * Math.sin(truth.yaw_rad), {
      steps: 3,
    });
    await page.mouse.up();
    await page.getByText("Pose set.").waitFor();
    let frame;
    await eventually(
      "it tracks",
      async () => (frame = await robot.step()).belief.estimate.state === "STATE_TRACKING",
    );
    assert.ok(frame.time_s < 4, "The drag decides, long before the recess is in sight.");
    await eventually("the page shows the true position", async () => {
      const [shownX, shownY] = (await fact(page, "Position").textContent())
        .split(",")
        .map(parseFloat);
      return Math.hypot(shownX - frame.truth.x_m, shownY - frame.truth.y_m) < 0.3;
    });

    await button(page, "Kidnap…").click();
    await page.getByRole("button", { name: "It was carried" }).click();
    await eventually(
      "it is ambiguous again",
      async () => (await stand()) && (await state(page)) === "Ambiguous",
    );

    const lines = readFileSync(await downloaded(page, "Recording"), "utf8")
      .trim()
      .split("\n");
    const kinds = lines.map((line) => Object.keys(JSON.parse(line))[0]);
    assert.equal(kinds[0], "reset");
    assert.equal(kinds.filter((kind) => kind === "kidnap").length, 2);
  });
});

test("the page says when the server is away, and recovers by itself", async (t) => {
  const folder = tempFolder(t);
  const server = await startServer(t, { state: folder });
  const fleetloc = (...args) => run("fleetloc", ...args, "--server", server.address);
  fleetloc("map", "load", writeRoom(tempFolder(t)), "--name", "room");
  fleetloc("session", "reset", "first", "--map", "room", "--initial-pose=5,1,0");
  const dashboard = await startDashboard(t, "--server", server.address);
  await withPage(browser, `${dashboard}/#robot=first`, async (page) => {
    await fact(page, "Position")
      .filter({ hasText: /^[45]\./ })
      .waitFor();
    await server.kill();
    await page.getByRole("alert").filter({ hasText: "The server is not answering" }).waitFor();

    await startServer(t, { listen: server.address, state: folder });
    fleetloc("session", "reset", "second", "--map", "room");
    fleetloc("session", "reset", "first", "--map", "room", "--initial-pose=8.5,1,0");
    await page.getByRole("heading", { name: "2 robots" }).waitFor();
    await fact(page, "Position").filter({ hasText: /^8\./ }).waitFor();
    assert.ok(await page.locator("#outage").isHidden());

    fleetloc("session", "delete", "first");
    await page.locator("#robot").waitFor({ state: "hidden" });
    assert.ok(await page.locator("#outage").isHidden());
  });
});

test("a viewer signs in, sees the fleet and is refused an action", async (t) => {
  const { tokens, flags } = await startGuardedServer(t);
  const dashboard = await startDashboard(t, "--playground", ...flags);
  const robot = await startRobot(
    dashboard,
    { scenario: "office", pose_known: true },
    tokens.operator,
  );
  await withPage(browser, dashboard, async (page) => {
    await signIn(page, "wrong");
    await page.locator("#sign-in-error").waitFor();
    await signIn(page, ` ${tokens.viewer} `);
    await page.getByText("vera · viewer").waitFor();
    await page.locator("#robots a").click();
    await page.getByText("Only an operator can move").waitFor();
    assert.ok(await button(page, "Set pose").isDisabled());
    assert.ok(await button(page, "Kidnap…").isDisabled());

    // It is the server that refuses, and not only the button.
    await button(page, "Kidnap…").evaluate((node) =>
      Object.assign(node, { disabled: false }).click(),
    );
    await page.getByRole("button", { name: "It was carried" }).click();
    await page
      .getByRole("status")
      .filter({ hasText: /That failed: .*operator/ })
      .waitFor();
    assert.ok((await robot.step()).belief.estimate.pose);
  });
});

test("names stay text, in the page and in CSV, and those in trouble come first", async (t) => {
  const server = await startServer(t);
  const fleetloc = (...args) => run("fleetloc", ...args, "--server", server.address);
  const [markup, formula, map] = [
    "<img src=x onerror=alert(1)> &amp; #50%",
    '=1+"1",ü',
    "<b>floor</b>",
  ];
  fleetloc("map", "load", writeRoom(tempFolder(t)), "--name", map);
  const dashboard = await startDashboard(t, "--server", server.address, "--playground");
  await withPage(browser, dashboard, async (page) => {
    const robot = await startRobot(dashboard, { scenario: "office", pose_known: true });
    const names = () => page.locator("#robots .clipped").allTextContents();
    await eventually("the searching robot leads the list", async () => {
      fleetloc("session", "reset", "zulu", "--map", map);
      for (let i = 0; i < 5; i++) await robot.step();
      const rows = await page.locator("#robots li").allTextContents();
      return rows[0] === "zuluSearching" && rows[1]?.endsWith("Tracking");
    });

    fleetloc("session", "reset", markup, "--map", map, "--initial-pose=5,1,0");
    fleetloc("session", "reset", formula, "--map", map, "--initial-pose=7,1,0");
    await page.getByRole("link", { name: markup }).click();
    await page.getByRole("heading", { name: markup }).waitFor();
    await fact(page, "Position")
      .filter({ hasText: /^[45]\./ })
      .waitFor();
    assert.equal(await page.locator("#map-choice :checked").textContent(), `${map} (3)`);
    assert.equal(await page.locator("img, b").count(), 0);

    await page.getByRole("searchbox").fill("Ü");
    assert.deepEqual(await names(), [formula]);
    const csv = readFileSync(await downloaded(page, "Export"), "utf8").split("\r\n");
    assert.ok(csv[1].startsWith(`"'=1+""1"",ü","<b>floor</b>",`), csv[1]);
  });
});

test("the map shows where the floor has changed", async (t) => {
  const folder = tempFolder(t);
  const server = await startServer(t);
  const fleetloc = (...args) => run("fleetloc", ...args, "--server", server.address);
  fleetloc("map", "load", writeGridRoom(folder), "--name", "room");
  driveThroughRoom(fleetloc, folder, "room");

  await withPage(browser, await startDashboard(t, "--server", server.address), async (page) => {
    await page.locator("#fleet").getByText("Appeared").waitFor();
    const [walls, changes] = [await pixelsOf(page, 0, "wall"), await pixelsOf(page, 1, "change")];
    const x_m = (pixel) => (10 * (pixel - walls.left)) / (walls.right - walls.left);
    assert.ok(Math.abs(x_m(changes.left) - 2.3) < 0.7, `The pillar is at ${x_m(changes.left)}.`);
    assert.ok(Math.abs(x_m(changes.right) - 8) < 0.5, `The post is at ${x_m(changes.right)}.`);
    await page.getByRole("button", { name: "Map changes" }).click();
    await eventually(
      "they are hidden",
      async () => (await pixelsOf(page, 1, "change")).count === 0,
    );
  });
});

test("a replay's report stands alone", async (t) => {
  const folder = tempFolder(t);
  run("fleetloc", "simulate", "office", "--experiment", "kidnap", "--runs", "1", "--save", folder);
  const report = join(folder, "report.html");
  const stem = join(folder, "simulated-office");
  const flags = [
    `--map=${stem}.yaml`,
    `--log=${stem}-kidnap.jsonl`,
    `--reference=${stem}-kidnap.tum`,
  ];
  run("fleetloc", "replay", ...flags, "--report", report);
  await withPage(browser, pathToFileURL(report).href, async (page) => {
    assert.ok(metres(await fact(page, "Median error").textContent()) < 0.1);
    assert.ok(metres(await readout(page, "Position error").textContent()) < 0.2);
    await eventually(
      "the estimate is drawn",
      async () => (await pixelsOf(page, 1, "accent")).count > 100,
    );
    await button(page, "Estimate").click();
    await eventually("it is hidden", async () => (await pixelsOf(page, 1, "accent")).count === 0);

    await button(page, "Switch between light and dark").click();
    const floor = async () => (await pixelsOf(page, 0, "floor")).count;
    await eventually("the map is repainted in the other theme", async () => (await floor()) > 1000);
    const end = await page.locator("#now").textContent();
    await page.getByRole("figure", { name: "Map fit" }).locator(".plot").hover();
    assert.notEqual(await page.locator("#now").textContent(), end);
  });
});
