// Every owner, a page at a time. The server does the filtering.

import { h } from "./dom.js";
import { badge, commit, count, linkTo, notes, sign, table, toBePruned } from "./parts.js";

export function withQuery(query, changes) {
  const next = new URLSearchParams(query);
  for (const [name, value] of Object.entries({ page: "", ...changes })) {
    if (value) next.set(name, value);
    else next.delete(name);
  }
  return next.size ? `#/?${next}` : "#/";
}

export function overview(data, query) {
  return [
    h("h1", { class: "unseen" }, "Owners"),
    notes(data.notes),
    h("nav", { class: "tiles", "aria-label": "Filter by health" },
      Object.entries(data.counts).map(([state, number]) => tile(state, number, query))),
    h("div", { class: "filters", role: "search" },
      h("input", {
        type: "search", name: "q", "aria-label": "Search", autocomplete: "off", spellcheck: "false",
        placeholder: "Name, reason or commit (press /)", "aria-keyshortcuts": "/",
      }),
      choice("kind", "Kind", "All kinds", data.kinds, query),
      choice("namespace", "Namespace", "All namespaces", data.namespaces, query)),
    h("section", { class: "owners" }, data.owners.length ? owners(data.owners) : nothing(query)),
    pager(data, query),
  ];
}

function tile(state, number, query) {
  const chosen = query.get("state") === state;
  const href = withQuery(query, { state: chosen ? "" : state });
  return h("a", { href, "data-state": state, class: !number && "none", "aria-current": chosen && "true" },
    h("b", null, number.toLocaleString("en")), " ", h("span", null, sign(state), state));
}

function choice(name, label, all, values, query) {
  const known = [...new Set([...values, query.get(name)])].filter(Boolean);
  return h("select", { name, "aria-label": label },
    h("option", null, all), known.map((value) => h("option", { value }, value)));
}

function owners(rows) {
  const columns = ["Owner", "Namespace", "Health", "Ready", "Revision", "Reason"];
  return table(columns, rows.map((row) => [
    h("a", { href: linkTo(row) }, h("span", { class: "kind" }, row.kind), " ", h("b", null, row.name)),
    row.namespace,
    [badge(row.state), " ", toBePruned(row)],
    count(row),
    commit(row.revision),
    row.state !== "Ready" && h("div", { class: "reason" }, h("b", null, row.reason), " ", row.message),
  ]), "Owners", rows.map(linkTo));
}

function nothing(query) {
  return h("p", { class: "empty" }, query.size
    ? ["No owner matches. ", h("a", { href: "#/" }, "Show all")]
    : "There are no owners yet.");
}

function pager({ page, pages, matches }, query) {
  const to = (number, text) => h("a", { href: withQuery(query, { page: number }) }, text);
  const owners = `${matches.toLocaleString("en")} owner${matches === 1 ? "" : "s"}`;
  return h("nav", { class: "pager", "aria-label": "Pages" },
    h("span", null, page > 1 && to(page - 1, "← Previous")),
    h("span", { role: "status" }, pages > 1 ? `${owners}, page ${page} of ${pages}` : owners),
    h("span", null, page < pages && to(page + 1, "Next →")));
}
