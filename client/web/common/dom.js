// Every piece of text reaches the page through these functions or `textContent`, never as markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children Strings become text.
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/**
 * @template {HTMLElement} [Kind=HTMLElement]
 * @param {string} id
 * @param {new () => Kind} [kind]
 * @returns {Kind}
 */
export function byId(id, kind) {
  const node = document.getElementById(id);
  if (!(node instanceof (kind ?? HTMLElement))) throw new Error(`The page lacks #${id}.`);
  return /** @type {Kind} */ (node);
}

/**
 * Leaves unchanged text alone, which spares a layout and keeps the user's selection.
 * @param {Node} node
 * @param {string} text
 */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/**
 * Reuses the options, since replacing them would close the menu under the viewer's hand.
 * @param {HTMLSelectElement} select
 * @param {[value: string, text: string][]} options
 * @param {string} chosen
 */
export function setOptions(select, options, chosen) {
  select.length = options.length;
  options.forEach(([value, text], i) => {
    const option = select.options[i];
    if (option.value !== value) option.value = value;
    setText(option, text);
  });
  if (select.value !== chosen) select.value = chosen;
}

/**
 * @param {string} path SVG path data within 9 units of the origin.
 * @returns {SVGSVGElement}
 */
export function icon(path) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  svg.setAttribute("viewBox", "-9 -9 18 18");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(svg.namespaceURI, "path")).setAttribute("d", path);
  return svg;
}

/**
 * @param {string} label
 * @param {string} path
 * @param {() => void} action
 * @returns {HTMLButtonElement}
 */
export function iconButton(label, path, action) {
  const attributes = { type: "button", class: "square", title: label, "aria-label": label };
  const button = element("button", attributes, icon(path));
  button.addEventListener("click", action);
  return button;
}

/**
 * @param {HTMLElement} button A toggle.
 * @returns {boolean}
 */
export function isPressed(button) {
  return button.getAttribute("aria-pressed") === "true";
}

/**
 * @param {HTMLElement} button
 * @param {boolean} pressed
 */
export function setPressed(button, pressed) {
  button.setAttribute("aria-pressed", String(pressed));
}

/**
 * Makes a button a toggle.
 * @param {HTMLElement} button
 * @param {() => void} [changed]
 */
export function onToggle(button, changed) {
  button.addEventListener("click", () => {
    setPressed(button, !isPressed(button));
    changed?.();
  });
}
