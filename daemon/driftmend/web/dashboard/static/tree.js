// An owner's tree, as cards. In a large one, what needs no attention is folded.

import { h } from "./dom.js";
import { count, folder, linkTo, ref, sign, toBePruned } from "./parts.js";
import { unfolded } from "./places.js";

const LARGEST_WHOLE = 8; // rows of cards
const MOST_CARDS = 5; // below one parent

export const walk = (node) => [node, ...node.children.flatMap(walk)];
const idOf = (node) => `${node.group}/${ref(node)}`;
const isPrunedOnly = (node) => node.reason === "PendingPrune";

export function tree(data) {
  const isLarge = walk(data.tree).filter((node) => !node.children.length).length > LARGEST_WHOLE;
  const isSelf = (node) => idOf(node) === idOf(data);
  const isQuiet = (top) => walk(top).every((node) => !isSelf(node) && (node.state === "Ready" || isPrunedOnly(node)));

  // How many of its children are shown while it is folded. The most urgent come first.
  function inView(node) {
    const all = node.children.length;
    if (!isLarge) return all;
    if (isQuiet(node)) return 0;
    if (all <= MOST_CARDS + 1) return all;
    const urgent = node.children.findLastIndex((child) => child.state !== "Ready" || !isQuiet(child)) + 1;
    return Math.min(urgent, MOST_CARDS);
  }

  function branch(node, parent) {
    const id = idOf(node);
    const first = node.children.slice(0, inView(node));
    const rest = node.children.slice(first.length);
    const isOpen = !rest.length || unfolded.has(id);
    const items = [
      first.map((child) => branch(child, node)),
      rest.length > 0 && h("li", { "data-key": "fold" }, folder(id, { class: "node more" }, summary(rest, isOpen ? 0 : node.omitted))),
      isOpen && rest.map((child) => branch(child, node)),
      isOpen && node.omitted > 0 && h("li", null, h("div", { class: "node more" }, `and ${node.omitted} more`)),
    ];
    return h("li", { "data-key": id }, card(node, parent, isSelf(node)), node.children.length > 0 && h("ul", null, items));
  }

  return h("div", { class: "tree" }, h("ul", null, branch(data.tree, null)));
}

function summary(nodes, omitted) {
  const counts = new Map();
  for (const node of nodes) {
    const word = isPrunedOnly(node) ? "to be pruned" : node.state;
    counts.set(word, (counts.get(word) ?? 0) + 1);
  }
  return [...counts].map(([word, number]) => `${number} ${word}`).join(", ") + (omitted ? `, and ${omitted} more` : "");
}

function card(node, parent, isSelf) {
  const isLink = node.owner && !isSelf && !node.outside;
  const place = node.namespace && node.namespace !== parent?.namespace && ` · ${node.namespace}`;
  const hasReason = node.reason && node.reason !== node.state && !isPrunedOnly(node);
  const state = [sign(node.state), node.state, hasReason && `: ${node.reason}`, node.toBePruned && " ", toBePruned(node)];
  return h(isLink ? "a" : "div",
    { class: "node", href: isLink && linkTo(node), "data-state": node.state, title: node.message, "aria-current": isSelf && "true" },
    h("span", { class: "kind" }, node.kind, place), " ",
    h("span", { class: "count" }, count(node)), " ",
    h("b", null, node.name), " ",
    h("span", { class: "state" }, node.outside ? "In another namespace" : state));
}
