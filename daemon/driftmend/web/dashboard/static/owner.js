// One owner: why it is as it is, its tree, and all that the cluster records about it.

import { h } from "./dom.js";
import { badge, code, commit, foldingTable, linkTo, notes, prose, ref, toBePruned, when } from "./parts.js";
import { tree, walk } from "./tree.js";

const OUTCOMES = { Ready: "Ready", "Was Ready": "Ready", "Rolling out": "Progressing", Failing: "Degraded" };

export function owner(data) {
  const self = walk(data.tree).find((node) => ref(node) === ref(data));
  const { state } = self;
  const { why, source, omitted } = data;
  return [
    h("nav", { class: "crumbs", "aria-label": "Breadcrumbs" },
      h("a", { href: "#/" }, "All owners"), data.namespace && [" / ",
        h("a", { href: `#/?namespace=${encodeURIComponent(data.namespace)}` }, data.namespace)]),
    h("h1", null, h("span", null, h("span", { class: "kind" }, data.kind), " ", data.name), " ", badge(state), " ", toBePruned(self)),
    notes(data.notes),
    h("section", { class: "why", "data-state": state, "aria-label": "Why" },
      h("p", null, h("b", null, why.verdict), " ", prose(why.sentence)),
      why.next && h("p", null, h("b", null, "Next: "), prose(why.next)),
      why.also && h("p", { class: "quiet" }, prose(why.also))),
    pending(data),
    section("Tree", tree(data)),
    listed("Problems", ["Reason", "Message"], data.problems,
      (each) => [each.reason, prose(each.message)], omitted.problems),
    h("div", { class: source && "pair" },
      section("Source", source ? repository(source) : origin(data)),
      listed("History", ["Commit", "Subject", "Began", "Outcome"], source?.history ?? [], (entry) => [
        commit(entry.revision), entry.subject, when(entry.time),
        OUTCOMES[entry.outcome] ? badge(OUTCOMES[entry.outcome], entry.outcome) : entry.outcome,
      ])),
    listed("Policy verdicts", ["Level", "Policy", "Object", "Message"], data.verdicts, (each) => [
      each.level === "mandatory" ? badge("Degraded", "Mandatory") : "Advisory",
      code(each.policy), each.subject, each.message,
    ], omitted.verdicts),
    listed("Recent drift", ["Object", "Change", "Was", "Corrected to", "Changed by", "Corrected"], data.drift, drift, omitted.drift),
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

const more = (omitted, hint) => omitted > 0 && h("p", { class: "quiet rest" }, `and ${omitted} more`, hint);

function listed(title, columns, entries, cells, omitted = 0) {
  return section(title, entries.length > 0 && [foldingTable(columns, entries.map(cells), title), more(omitted)]);
}

function pending({ pending: holds, omitted, why }) {
  const hint = prose(" that did not fit in the status. `driftmend preview` shows every change.");
  return section("Held changes", holds.length > 0 && [holds.map((each) => hold(each, why)), more(omitted.held, hint)]);
}

// The pending diff of one owner, for one reason. An object is named in the first of its rows.
function hold({ owner, reason, revision, sentence, next, changes }, why) {
  const id = [ref(owner), reason, revision, changes[0].subject].join(" ");
  const rows = changes.map((each, at) => {
    const isFirst = each.subject !== changes[at - 1]?.subject;
    return [
      isFirst && [each.subject, each.op === "replace" && each.path && [" ", operation(each.op)]],
      field(each.path) || operation(each.op), ...values(each), isFirst && each.managers,
    ];
  });
  const isToldAbove = why.next.toLowerCase().endsWith(next.toLowerCase());
  return h("div", { class: "hold", "data-key": id },
    h("p", null, badge("Held", reason), " ", revision && ["Commit ", commit(revision), isToldAbove ? "" : ". "], !isToldAbove && prose(`${sentence} ${next}`)),
    foldingTable(["Object", "Change", "Old value", "New value", "Changed by"], rows, "Held changes", id));
}

// A long path breaks between its parts.
const field = (path) => path && code(path.split(/(?=[.[])/).map((part) => [h("wbr"), part]));

const operation = (op) => h("b", { class: "op", "data-op": op }, op);

function values({ live, intent }) {
  const value = (tag, text) => text && (text === "unset" ? h("i", { class: "quiet" }, text) : h(tag, null, code(text)));
  return [value("del", live), value("ins", intent)];
}

// `op` is what corrected it.
function drift(each) {
  const what = field(each.path) || (each.op === "create" ? "deleted" : "changed");
  return [each.subject, what, ...values(each), each.managers || h("span", { class: "quiet" }, "Not recorded"), when(each.mended)];
}

function facts(entries) {
  const known = Object.entries(entries).filter(([, value]) => value);
  return h("dl", null, known.map(([name, value]) => [h("dt", null, name), h("dd", null, value)]));
}

function origin({ origin: from, tree: top }) {
  if (!from) return null;
  const isOutside = walk(top).some((node) => node.outside && ref(node) === ref(from.sync));
  return facts({
    GitSync: isOutside ? from.sync.name : h("a", { href: linkTo(from.sync) }, from.sync.name),
    Commit: from.revision && [commit(from.revision), " ", from.subject],
    "Not applied": commit(from.unapplied),
    File: code(from.file),
  });
}

function repository(source) {
  const enforced = source.enforcedRevision;
  const closed = source.opensAt ? ["Closed; opens ", when(source.opensAt)] : "Closed permanently";
  const windows = source.windows.map((each) =>
    h("div", null, `${each.action} at `, code(each.schedule), ` for ${each.duration}`));
  return facts({
    Repository: code(source.repo),
    Ref: code(source.ref),
    Path: code(source.path),
    Revision: enforced && [commit(enforced), enforced !== source.revision && " (not applied in full)"],
    Newest: source.fetchedRevision !== enforced && source.fetchedRevision && [commit(source.fetchedRevision), " (not applied)"],
    Schedule: source.schedule && [code(source.schedule), source.nextTick && ` ${source.timezone}`],
    "Next run": source.nextTick ? when(source.nextTick) : source.schedule?.startsWith("@every ") && `within ${source.schedule.slice(7)}`,
    Windows: windows.length ? [source.open !== null && h("b", null, source.open ? "Open" : closed), windows] : "None; always open",
  });
}
