// Elements are made only here, and strings become only text nodes and attribute values.

/**
 * @typedef {Record<string, string | number | boolean | undefined>} Attributes
 * @typedef {Node | string | false | undefined} Child
 */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  for (const child of children) if (child) element.append(child);
  return element;
}

/** @type {(tag: string, attributes?: Attributes, ...children: Child[]) => HTMLElement} */
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes?: Attributes, ...children: Child[]) => SVGElement} */
const svg = (tag, attributes = {}, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @type {(title: string, ...content: Child[]) => HTMLElement} */
const section = (title, ...content) => html("section", {}, html("h4", {}, title), ...content);

/** @type {(title: string, ...content: Child[]) => HTMLElement} */
const folded = (title, ...content) => html("details", {}, html("summary", {}, title), ...content);

/** @type {(text: string) => HTMLElement} */
const remark = (text) => html("p", { class: "quiet" }, text);

/** @type {(text: string) => HTMLElement} */
const quiet = (text) => html("span", { class: "quiet" }, text);

/**
 * @template {Element} E
 * @param {string} id
 * @param {new () => E} type
 */
function byID(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page has no ${type.name} #${id}`);
  return element;
}

/** @type {(id: string) => HTMLElement} */
const part = (id) => byID(id, HTMLElement);

/**
 * Gives parent these children by changing as little as it can, so that a
 * refresh leaves the focus, the scrolling, selected text and open details alone.
 * @param {Element} parent
 * @param {Child[]} children
 */
function patch(parent, children) {
  const wanted = children.flatMap((child) => (!child ? [] : typeof child === "string" ? [new Text(child)] : [child]));
  wanted.forEach((node, i) => {
    const old = parent.childNodes[i];
    if (!old) {
      parent.append(node);
    } else if (old.nodeName !== node.nodeName) {
      old.replaceWith(node);
    } else if (old instanceof Element && node instanceof Element) {
      for (const name of old.getAttributeNames()) if (name !== "open" && !node.hasAttribute(name)) old.removeAttribute(name);
      for (const { name, value } of node.attributes) if (name !== "open" && old.getAttribute(name) !== value) old.setAttribute(name, value);
      patch(old, [...node.childNodes]);
    } else if (old.nodeValue !== node.nodeValue) {
      old.nodeValue = node.nodeValue;
    }
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove();
}

/**
 * Returns the state or transition that an event happened on.
 * @param {Event} event
 * @returns {Choice | undefined}
 */
function choiceAt(event) {
  const element = event.target instanceof Element ? event.target.closest("[data-state], [data-transition]") : null;
  if (!element) return undefined;
  const transition = element.getAttribute("data-transition");
  return transition === null ? { state: Number(element.getAttribute("data-state")) } : { transition };
}
