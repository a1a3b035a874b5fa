// Builds and updates the page. Text only ever becomes text nodes, so it cannot become markup.

export function h(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (value || value === 0) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

// Changes only what differs, so that an update keeps the focus, the selection and what is typed.
// An element with a data-key stays the element of that key, wherever it moves.
export function patch(parent, fresh) {
  const focused = document.activeElement;
  patchChildren(parent, fresh.filter(Boolean));
  if (focused !== document.activeElement) (focused.isConnected ? focused : parent).focus({ preventScroll: true });
}

const keyOf = (node) => node.dataset?.key;

function patchChildren(parent, wanted) {
  const keys = new Set(wanted.map(keyOf));
  const keyed = new Map();
  for (const child of [...parent.children].filter(keyOf)) {
    if (keys.has(keyOf(child))) keyed.set(keyOf(child), child);
    else child.remove();
  }
  for (const [index, next] of wanted.entries()) {
    const there = parent.childNodes[index] ?? null;
    const now = keyOf(next) ? keyed.get(keyOf(next)) : there && !keyOf(there) && there;
    keyed.delete(keyOf(next));
    if (!now) parent.insertBefore(next, there);
    else {
      if (now !== there) parent.insertBefore(now, there);
      update(now, next);
    }
  }
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function update(now, next) {
  if (now.nodeName !== next.nodeName) now.replaceWith(next);
  else if (now.nodeType === Node.TEXT_NODE) {
    if (now.data !== next.data) now.data = next.data;
  } else if (!now.isEqualNode(next)) {
    for (const name of now.getAttributeNames()) {
      if (!next.hasAttribute(name)) now.removeAttribute(name);
    }
    for (const { name, value } of next.attributes) {
      if (now.getAttribute(name) !== value) now.setAttribute(name, value);
    }
    patchChildren(now, [...next.childNodes]);
  }
}
