// Elements are built from strings that are only ever text, never markup.

const SVG_TAGS = new Set(["svg", "path", "rect", "line", "title"]);
const HANDLERS = ["onclick", "onsubmit", "oninput", "onkeydown"];
// Control characters and the marks that reorder nearby text; tabs and newlines show as spaces.
const UNSAFE = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;

function printable(text) {
  return text.replace(UNSAFE, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, "0")}`;
  });
}

/** h("a.badge", {href}, "text", child). Null and false are left out, so `x && h(...)` works. */
export function h(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  for (const item of content.flat(Infinity)) {
    if (item == null || item === false) continue;
    if (item instanceof Node) element.append(item);
    else if (typeof item === "object") setAttributes(element, item);
    else element.append(printable(String(item)));
  }
  return element;
}

function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (HANDLERS.includes(name)) element[name] = value;
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
}

/** Gives `parent` this content, changing only what differs, so focus and typing survive. */
export function show(parent, ...content) {
  patchChildren(parent, h("div", content));
}

/** Children are paired by position, but one with an id stays itself as others come and go. */
function patchChildren(parent, wanted) {
  const fresh = [...wanted.childNodes];
  const ids = new Set(fresh.map((node) => node.id));
  for (const node of [...parent.children]) if (node.id && !ids.has(node.id)) node.remove();
  fresh.forEach((node, i) => {
    const shown = parent.childNodes[i] ?? null;
    if (!shown || (shown.id && shown.id !== node.id)) parent.insertBefore(node, shown);
    else patch(shown, node);
  });
  while (parent.childNodes.length > fresh.length) parent.lastChild.remove();
}

function patch(node, wanted) {
  if (node.nodeName !== wanted.nodeName || node.id !== wanted.id) {
    node.replaceWith(wanted);
  } else if (node.nodeType === Node.TEXT_NODE) {
    if (node.data !== wanted.data) node.data = wanted.data;
  } else {
    for (const name of node.getAttributeNames()) {
      if (!wanted.hasAttribute(name)) node.removeAttribute(name);
    }
    for (const { name, value } of wanted.attributes) {
      if (node.getAttribute(name) !== value) node.setAttribute(name, value);
    }
    for (const name of HANDLERS) node[name] = wanted[name];
    patchChildren(node, wanted);
  }
}
