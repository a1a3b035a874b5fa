// One owner: why it is as it is, its tree, and all that the cluster records about it.

import { h } from "./dom.js";
import { badge, commit, count, linkTo, notes, prose, sign, table, when } from "./parts.js";

const ref = (key) => [key.kind, key.namespace, key.name].filter(Boolean).join("/");
const walk = (node) => [node, ...node.children.flatMap(walk)];
const code = (text) => text && h("code", null, text);

export function owner(data) {
  const { state } = walk(data.tree).find((node) => ref(node) === ref(data));
  const { why, source, omitted } = data;
  return [
    h("nav", { class: "crumbs", "aria-label": "Breadcrumbs" },
      h("a", { href: "#/" }, "All owners"), data.namespace && [" / ",
        h("a", { href: `#/?namespace=${encodeURIComponent(data.namespace)}` }, data.namespace)]),
    h("h1", null, h("span", null, h("span", { class: "kind" }, data.kind), " ", data.name), " ", badge(state)),
    notes(data.notes),
    h("section", { class: "why", "data-state": state, "aria-label": "Why" },
      h("p", null, h("b", null, why.verdict), " ", prose(why.sentence)),
      why.next && h("p", null, h("b", null, "Next: "), prose(why.next)),
      why.also && h("p", { class: "quiet" }, why.also)),
    section("Tree", h("div", { class: "tree" }, h("ul", null, branch(data.tree, null, data)))),
    listed("Held changes", ["Object", "Change", "Live", "Intent", "Changed by"], data.held, difference, omitted.held),
    listed("Problems", ["Reason", "Message"], data.problems,
      (each) => [each.reason, prose(each.message)], omitted.problems),
    h("div", { class: source && "pair" },
      section("Source", source ? repository(source) : origin(data.origin)),
      listed("History", ["Commit", "Subject", "Began", "Outcome"], source?.history ?? [], (entry) => [
        commit(entry.revision), entry.subject, when(entry.time),
        entry.ready ? badge("Ready", "Was Ready") : "Never Ready",
      ])),
    listed("Policy verdicts", ["Level", "Policy", "Object", "Message"], data.verdicts, (each) => [
      each.level === "mandatory" ? badge("Degraded", "Mandatory") : "Advisory",
      code(each.policy), each.subject, each.message,
    ], omitted.verdicts),
    listed("Recent drift", ["Object", "Change", "Was", "Mended to", "Changed by", "Mended"], data.drift,
      (each) => [...difference(each), when(each.mended)], omitted.drift),
    listed("Conditions", ["Type", "Status", "Since", "Reason", "Message"], data.conditions, (each) => [
      h("b", null, each.type), each.status, when(each.lastTransitionTime), each.reason, prose(each.message),
    ]),
    listed("Outputs", ["Name", "Value"], Object.entries(data.outputs), ([name, value]) => [
      name, code(typeof value === "string" ? value : JSON.stringify(value)),
    ]),
    listed("Recent events", ["When", "Type", "Reason", "Message"], data.events, (each) => [
      when(each.time), each.warning ? h("b", null, "Warning") : "Normal", each.reason,
      [each.subject !== ref(data) && `${each.subject}: `, prose(each.message)],
    ]),
  ];
}

// An empty section keeps its place, so that the ones after it stay the same elements.
function section(title, body) {
  return h("section", { class: "panel", hidden: !body, "aria-label": title }, body && [h("h2", null, title), body]);
}

function listed(title, columns, entries, cells, omitted = 0) {
  const more = omitted > 0 && h("p", { class: "quiet" }, `and ${omitted} more`);
  return section(title, entries.length > 0 && [table(columns, entries.map(cells), title), more]);
}

function difference(each) {
  return [each.subject, code(each.path) || each.op, code(each.live), code(each.intent), each.managers];
}

function branch(node, parent, data) {
  const isSelf = ref(node) === ref(data);
  const isLink = node.owner && !isSelf;
  const place = node.namespace && node.namespace !== parent?.namespace && ` · ${node.namespace}`;
  const state = node.reason && node.reason !== node.state ? `${node.state}: ${node.reason}` : node.state;
  const card = h(isLink ? "a" : "div",
    { class: "node", href: isLink && linkTo(node), "data-state": node.state, title: node.message, "aria-current": isSelf && "true" },
    h("span", { class: "kind" }, node.kind, place), " ",
    h("span", { class: "count" }, count(node)), " ",
    h("b", null, node.name), " ",
    h("span", { class: "state" }, sign(node.state), state));
  const children = node.children.map((child) => branch(child, node, data));
  if (node.omitted) children.push(h("li", null, h("div", { class: "node more" }, `and ${node.omitted} more`)));
  return h("li", null, card, children.length > 0 && h("ul", null, children));
}

function facts(entries) {
  const known = Object.entries(entries).filter(([, value]) => value);
  return h("dl", null, known.map(([name, value]) => [h("dt", null, name), h("dd", null, value)]));
}

function origin(from) {
  return from && facts({
    GitSync: h("a", { href: linkTo(from.sync) }, from.sync.name),
    Commit: from.revision && [commit(from.revision), " ", from.subject],
    File: code(from.file),
  });
}

function repository(source) {
  const enforced = source.enforcedRevision;
  const closed = source.opensAt ? ["Closed; opens ", when(source.opensAt)] : "Closed for good";
  const windows = source.windows.map((each) =>
    h("div", null, `${each.action} at `, code(each.schedule), ` for ${each.duration}`));
  return facts({
    Repository: code(source.repo),
    Ref: code(source.ref),
    Path: code(source.path),
    Revision: enforced && [commit(enforced), enforced !== source.revision && " (not applied in full)"],
    Newest: source.fetchedRevision !== enforced && commit(source.fetchedRevision),
    Schedule: source.schedule && [code(source.schedule), source.nextTick && ` ${source.timezone}`],
    "Next tick": source.nextTick ? when(source.nextTick) : source.schedule?.startsWith("@every ") && `within ${source.schedule.slice(7)}`,
    Windows: windows.length ? [source.open !== null && h("b", null, source.open ? "Open" : closed), windows] : "None; always open",
  });
}
