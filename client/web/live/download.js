import { element } from "../common/dom.js";

/**
 * @param {string} name
 * @param {Blob} content
 */
export function download(name, content) {
  const href = URL.createObjectURL(content);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

/**
 * A text that a spreadsheet would run as a formula gets an apostrophe in front.
 * @param {(string | number | undefined)[][]} rows
 * @returns {Blob}
 */
export function csvOf(rows) {
  /** @type {(value: string | number | undefined) => string} */
  const cell = (value) =>
    typeof value === "string"
      ? `"${value.replace(/^(?=\s*[=+\-@])/, "'").replaceAll('"', '""')}"`
      : String(value ?? "");
  // Without the byte-order mark, Excel does not read UTF-8.
  const lines = rows.map((row) => `${row.map(cell).join()}\r\n`);
  return new Blob(["\uFEFF", ...lines], { type: "text/csv" });
}
