import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { eventually, launchBrowser, pixelsOf, run, tempFolder, withPage } from "./support.js";

const browser = await launchBrowser();
after(() => browser.close());

test("a report shows the floor that the robot is on at the cursor", async (t) => {
  const folder = tempFolder(t);
  const stems = ["office", "warehouse"].map((site) => {
    run("fleetloc", "simulate", site, "--experiment", "kidnap", "--runs", "1", "--save", folder);
    return join(folder, `simulated-${site}`);
  });
  const updates = stems.flatMap((stem, i) =>
    readFileSync(`${stem}-kidnap.jsonl`, "utf8")
      .split("\n")
      .filter((line) => line.startsWith('{"update"'))
      .map((line) => JSON.parse(line).update)
      .map((update) => ({ ...update, stamp_s: (update.stamp_s ?? 0) + 100 * i }))
      .map((update) => JSON.stringify({ update })),
  );
  const [log, report] = [join(folder, "both.jsonl"), join(folder, "report.html")];
  writeFileSync(log, updates.join("\n") + "\n");
  const maps = stems.map((stem) => `--map=${stem}.yaml`);
  run("fleetloc", "replay", ...maps, "--log", log, "--report", report);

  await withPage(browser, pathToFileURL(report).href, async (page) => {
    const drawn = async () => (await pixelsOf(page, 1, "accent")).count > 100;
    assert.equal(await page.locator("#floor").textContent(), "simulated-warehouse");
    await eventually("the path in the warehouse is drawn", drawn);
    await page.getByRole("slider", { name: "Time" }).fill("5");
    assert.equal(await page.locator("#floor").textContent(), "simulated-office");
    await eventually("the path in the office is drawn", drawn);
  });
});
