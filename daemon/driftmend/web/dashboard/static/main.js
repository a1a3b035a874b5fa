// Reads the view from the address, and asks the server for it for as long as the page is seen.

import { h, patch } from "./dom.js";
import { overview, withQuery } from "./overview.js";
import { owner } from "./owner.js";
import { prose } from "./parts.js";
import { arrive, restore, unfolded } from "./places.js";

const PAUSE = 1500;
const LIVE_FOR = 5500;
const PATIENCE = 60000;
const SILENT = "driftmend does not answer";
const main = document.querySelector("main");
const link = document.querySelector("#link");
let turn = 0;
let timer;
let lapse = setTimeout(announce, LIVE_FOR, SILENT);
let shown;

function route() {
  const [path, search] = location.hash.replace(/^#\/?/, "").split("?");
  const query = new URLSearchParams(search);
  if (!path) return { path, query, url: `api/owners?${query}`, title: "Owners", view: overview };
  const [kind = "", namespace = "", name = ""] = path.split("/").map(decoded);
  const url = `api/owner?${new URLSearchParams({ kind, namespace, name })}`;
  return { path, query, url, title: `${kind.split(".")[0]}/${name}`, view: owner };
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

async function ask(url) {
  // An address that holds a login may not be fetched from, and the browser remembers the login.
  const base = location.origin + location.pathname;
  try {
    const response = await fetch(new URL(url, base), { signal: AbortSignal.timeout(PATIENCE) });
    const isJson = response.headers.get("Content-Type")?.includes("json");
    const body = isJson ? await response.json() : { error: await response.text() };
    return response.ok ? { data: body } : { error: body.error, isMissing: [400, 404].includes(response.status) };
  } catch {
    return { error: SILENT };
  }
}

async function refresh() {
  clearTimeout(timer);
  const mine = ++turn;
  const wanted = route();
  const { data, error, isMissing } = await ask(wanted.url);
  if (mine !== turn) return;
  if (!document.hidden) timer = setTimeout(refresh, PAUSE);
  if (data) draw(wanted, () => wanted.view(data, wanted.query));
  else if (isMissing || shown?.path !== wanted.path) draw(wanted, () => failure(error));
  announce(data ? data.outOfDate : !isMissing && error);
}

// "Live" lapses unless another answer renews it, so a request that hangs cannot keep it up.
function announce(outOfDate) {
  const text = outOfDate ? `✕ Out of date: ${outOfDate}` : "● Live";
  link.dataset.state = outOfDate ? "Degraded" : "Ready";
  if (link.textContent !== text) link.textContent = text;
  clearTimeout(lapse);
  if (!outOfDate) lapse = setTimeout(announce, LIVE_FOR, SILENT);
}

function failure(error) {
  const back = h("p", null, h("a", { href: "#/" }, "All owners"));
  return [h("section", { class: "why", "data-state": "Unknown", role: "alert" }, h("p", null, prose(error)), back)];
}

function draw({ path, query, title }, build) {
  const place = arrive({ isSameView: shown?.path === path });
  patch(main, build());
  document.title = `${title} · driftmend`;
  for (const field of main.querySelectorAll("input, select")) {
    const value = query.get(field.name) ?? "";
    if (field.tagName === "SELECT" && !value) field.selectedIndex = 0;
    else if (field.value !== value) field.value = value;
  }
  if (place) restore(main, place);
  shown = { path, build };
}

main.addEventListener("click", ({ target }) => {
  const fold = target.closest("[data-fold]")?.dataset.fold;
  if (!fold) return;
  if (!unfolded.delete(fold)) unfolded.add(fold);
  patch(main, shown.build());
});

main.addEventListener("input", ({ target }) => {
  const value = target.selectedIndex === 0 ? "" : target.value;
  history.replaceState(history.state, "", withQuery(route().query, { [target.name]: value }));
  ++turn; // an answer that is under way would put the old text back
  clearTimeout(timer);
  timer = setTimeout(refresh, 120);
});

addEventListener("keydown", (event) => {
  const search = main.querySelector("input");
  if (event.key === "/" && search && !event.target.matches("input, select") && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    search.select();
    search.focus();
  }
});

addEventListener("hashchange", refresh);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
refresh();
