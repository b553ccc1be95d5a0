import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { driveThroughRoom, writeGridRoom, writeStandstill } from "./room.js";
import {
  button,
  eventually,
  fact,
  launchBrowser,
  pixelsOf,
  run,
  signIn,
  startDashboard,
  startGuardedServer,
  startServer,
  tempFolder,
  withPage,
} from "./support.js";

const browser = await launchBrowser();
after(() => browser.close());

const [PRESENT, OTHER] = [0, 2];

/** Turns a place in the room into one on the screen, by where the walls are drawn. */
async function screenOf(page, layer) {
  await page.evaluate(() => new Promise(requestAnimationFrame));
  let walls;
  await eventually(
    "the map is drawn",
    async () => (walls = await pixelsOf(page, layer, "wall")).count,
  );
  const { left, right, bottom } = walls;
  return (x_m, y_m) => [left + (x_m * (right - left)) / 10, bottom - (y_m * (right - left)) / 10];
}

async function dragThrough(page, [first, ...rest]) {
  await page.mouse.move(...first);
  await page.mouse.down();
  for (const point of rest) await page.mouse.move(...point, { steps: 4 });
  await page.mouse.up();
}

const colored = async (page, layer, color) => (await pixelsOf(page, layer, color)).count > 0;

test("an operator publishes what is inside a drawn area, then the rest, and rolls back", async (t) => {
  const folder = tempFolder(t);
  const server = await startServer(t);
  const fleetloc = (...args) => run("fleetloc", ...args, "--server", server.address);
  const name = "<b>hall #1&2";
  const history = () => JSON.parse(fleetloc("map", "history", name, "--json")).versions;
  fleetloc("map", "load", writeGridRoom(folder, { name: "another", pillar: [6, 3] }), "--name=!");
  fleetloc("map", "load", writeGridRoom(folder), "--name", name);
  driveThroughRoom(fleetloc, folder, name);

  await withPage(browser, await startDashboard(t, "--server", server.address), async (page) => {
    await page.locator("#fleet").getByText("Appeared").waitFor();
    await page.getByRole("link", { name: "Maps" }).click();
    await eventually("the post is proposed", () => colored(page, OTHER, "appeared"));
    assert.equal(await page.getByLabel("Map to review").inputValue(), name);
    const at = await screenOf(page, OTHER);
    const [post, pillar] = await Promise.all(
      ["appeared", "vanished"].map((color) => pixelsOf(page, OTHER, color)),
    );
    assert.ok(post.left > at(7.5, 0)[0] && post.right < at(8.5, 0)[0]);
    assert.ok(pillar.left > at(1.8, 0)[0] && pillar.right < at(3.2, 0)[0]);
    assert.ok(!(await colored(page, PRESENT, "appeared")));

    await button(page, "Freehand").click();
    await dragThrough(page, [at(6.5, 2.5), at(9.7, 2.5), at(8, 5.8)]);
    await button(page, "Publish 1 area…").click();
    await page.getByRole("heading", { name: `Publish ${name}?` }).waitFor();
    await button(page, "Cancel").click();
    assert.equal(history().length, 1);
    await button(page, "Publish 1 area…").click();
    await button(page, "Publish").click();
    await page.getByText("Present: version 2").waitFor();
    assert.ok(history()[1].changed.appeared > 0 && !history()[1].changed.vanished);
    await eventually(
      "only the pillar is left",
      async () => !(await colored(page, OTHER, "appeared")) && colored(page, OTHER, "vanished"),
    );

    await button(page, "Rectangle").click();
    await dragThrough(page, [at(4, 5), at(6, 3)]);
    await button(page, "Publish 1 area…").click();
    await button(page, "Publish").click();
    await page.getByText("There was nothing to publish there.").waitFor();
    await button(page, "Clear").click();
    await button(page, "Publish all…").click();
    await button(page, "Publish").click();
    await page.getByText("Present: version 3").waitFor();
    assert.ok(history()[2].changed.vanished > 0);

    // A return to the first version would bring the pillar back.
    await page.getByRole("button", { name: "Version 1" }).click();
    await page.locator("#other-map").getByText("Version 1").waitFor();
    await eventually("the post would go", async () => {
      const { count, left } = await pixelsOf(page, OTHER, "vanished");
      return count > 0 && left > at(7.5, 0)[0];
    });
    await button(page, "Roll back to 1…").click();
    await button(page, "Roll back").click();
    await page.getByText("Present: version 4").waitFor();
    assert.equal(history()[3].digest, history()[0].digest);
    assert.equal(await page.locator("b").count(), 0);
  });
});

test("a viewer sees areas and history under one camera, and may change nothing", async (t) => {
  const folder = tempFolder(t);
  const { tokens, flags } = await startGuardedServer(t);
  writeFileSync(join(folder, "token"), tokens.operator);
  const fleetloc = (...args) => run("fleetloc", ...args, ...flags, `--token-file=${folder}/token`);
  const more = "movable_areas: [[[4, 1], [6, 1], [6, 3]]]\nfixed_areas: [[[7, 1], [9, 1], [9, 3]]]";
  fleetloc("map", "load", writeGridRoom(folder, { more }), "--name=room");
  fleetloc(
    "map",
    "load",
    writeGridRoom(folder, { more, pillar: [2, 4] }),
    "--name=room",
    "--new-version",
  );

  await withPage(browser, `${await startDashboard(t, ...flags)}/#maps=room`, async (page) => {
    await signIn(page, tokens.viewer);
    await page.getByText("Only an operator can publish").waitFor();
    await page.getByRole("button", { name: "Version 1 Uploaded by otto" }).click();
    await eventually("the moved pillar is shown", () => colored(page, OTHER, "appeared"));
    const at = await screenOf(page, PRESENT);
    assert.ok(Math.abs((await pixelsOf(page, PRESENT, "fixed")).left - at(7, 0)[0]) < 4);
    assert.ok(Math.abs((await pixelsOf(page, PRESENT, "movable")).right - at(6, 0)[0]) < 4);

    const before = await pixelsOf(page, OTHER, "appeared");
    const [x, y] = at(5, 5);
    await dragThrough(page, [
      [x, y],
      [x, y + 80],
    ]);
    await eventually(
      "the other map has moved along",
      async () => Math.abs((await pixelsOf(page, OTHER, "appeared")).top - before.top - 80) < 3,
    );

    for (const name of ["Rectangle", "Publish all…", "Roll back to 1…"]) {
      assert.ok(await button(page, name).isDisabled(), name);
    }
    // It is the server that refuses, and not only the button.
    await button(page, "Roll back to 1…").evaluate((node) =>
      Object.assign(node, { disabled: false }).click(),
    );
    await button(page, "Roll back").click();
    await page
      .getByRole("status")
      .filter({ hasText: /That failed: .*operator/ })
      .waitFor();
    assert.equal(JSON.parse(fleetloc("map", "history", "room", "--json")).versions.length, 2);
  });
});

test("the fleet's page follows a new version in place, and a robot to another floor", async (t) => {
  const folder = tempFolder(t);
  const server = await startServer(t);
  const fleetloc = (...args) => run("fleetloc", ...args, "--server", server.address);
  const load = (name, pillar, ...flags) =>
    fleetloc("map", "load", writeGridRoom(folder, { pillar }), "--name", name, ...flags);
  load("ground", [2, 2]);
  load("upper", [4, 4]);
  fleetloc("session", "reset", "r", "--map=ground", "--initial-pose=5,1,0");
  const dashboard = await startDashboard(t, "--server", server.address);
  await withPage(browser, `${dashboard}/#robot=r`, async (page) => {
    const choices = () => page.locator("#map-choice option").allTextContents();
    const hasWallAt = ([x, y]) =>
      page
        .locator("#fleet canvas")
        .first()
        .evaluate(
          (canvas, point) => {
            const box = canvas.getBoundingClientRect();
            const { data } = canvas
              .getContext("2d")
              .getImageData(point[0] - box.x - 4, point[1] - box.y, 9, 1);
            return data.some((value) => value < 150);
          },
          [x, y],
        );
    await fact(page, "Map").filter({ hasText: "ground" }).waitFor();
    await screenOf(page, 0);
    await button(page, "Show the whole map").click();
    await button(page, "Zoom out").click();
    const at = await screenOf(page, 0);
    assert.ok((await hasWallAt(at(2, 2.5))) && !(await hasWallAt(at(7, 2.5))));

    load("ground", [7, 2], "--new-version");
    await eventually(
      "the pillar has moved",
      async () => (await hasWallAt(at(7, 2.5))) && !(await hasWallAt(at(2, 2.5))),
    );
    assert.deepEqual((await screenOf(page, 0))(0, 0), at(0, 0));
    assert.deepEqual(await choices(), ["ground (1)", "upper (0)"]);

    fleetloc("session", "reset", "r", "--map=upper", "--initial-pose=5,1,0");
    await fact(page, "Map").filter({ hasText: "upper" }).waitFor();
    await eventually("the other floor is shown", async () =>
      hasWallAt((await screenOf(page, 0))(4, 4.5)),
    );
    assert.equal(await page.locator("#map-choice :checked").textContent(), "upper (1)");
  });
});

test("a robot's places on another floor are named, and not drawn on this one", async (t) => {
  const folder = tempFolder(t);
  const server = await startServer(t);
  const fleetloc = (...args) => run("fleetloc", ...args, "--server", server.address);
  for (const [name, shift_m] of [
    ["ground", 0],
    ["upper", 2],
  ]) {
    fleetloc("map", "load", writeGridRoom(folder, { pillar: [7.7, 3.7], shift_m }), "--name", name);
  }
  fleetloc(
    "replay",
    "--map=ground",
    "--map=upper",
    "--session=r",
    "--log",
    writeStandstill(folder),
  );
  const dashboard = await startDashboard(t, "--server", server.address);
  await withPage(browser, `${dashboard}/#robot=r`, async (page) => {
    await fact(page, "Or on")
      .filter({ hasText: /^(ground|upper) \(\d+ %\)$/ })
      .waitFor();
    const at = await screenOf(page, 0);
    await eventually("its place is drawn", () => colored(page, 1, "doubt"));
    const { left, right } = await pixelsOf(page, 1, "doubt");
    // The pose and its mirror image are 3 m and 7 m along the room; the other floor's lie 2 m aside.
    assert.ok(Math.abs(left - at(3, 0)[0]) < 30 && Math.abs(right - at(7, 0)[0]) < 30);
  });
});
