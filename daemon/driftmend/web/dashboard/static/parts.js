// The pieces that both views use.

import { h } from "./dom.js";
import { unfolded } from "./places.js";

const SIGNS = { Degraded: "✕", Held: "‖", Progressing: "↻", Unknown: "?", Ready: "✓" };
const MOST_ROWS = 8;
const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]];
const RELATIVE = new Intl.RelativeTimeFormat("en", { style: "short" });

export const sign = (state) => h("span", { class: "sign", "aria-hidden": "true" }, SIGNS[state]);

export const badge = (state, word = state) =>
  h("span", { class: "badge", "data-state": state }, sign(state), word);

export const code = (text) => text && h("code", null, text);

export const ref = (key) => [key.kind, key.namespace, key.name].filter(Boolean).join("/");

export const toBePruned = (subject) => subject.toBePruned && h("span", { class: "pruned" }, "To be pruned");

// Shows and hides what `unfolded.has(name)` guards.
export const folder = (name, attributes, ...children) =>
  h("button", { type: "button", "data-fold": name, "aria-expanded": String(unfolded.has(name)), ...attributes }, children);

export const commit = (revision) =>
  revision && h("code", { title: revision }, revision.slice(0, 12));

export const count = (subject) =>
  subject.desiredCount === null ? "" : `${subject.readyCount ?? 0}/${subject.desiredCount}`;

export const linkTo = ({ group, kind, namespace, name }) =>
  `#/${[`${kind.toLowerCase()}.${group}`, namespace, name].map(encodeURIComponent).join("/")}`;

// Commands stand in backticks.
export const prose = (text) =>
  text.split("`").map((part, index) => (index % 2 ? h("code", null, part) : part));

export const notes = (texts) =>
  h("ul", { class: "notes" }, texts.map((text) => h("li", null, h("b", null, "Note: "), prose(text))));

export function when(moment) {
  if (!moment) return "";
  const seconds = (Date.parse(moment) - Date.now()) / 1000;
  if (Number.isNaN(seconds)) return moment;
  const [unit, size] = UNITS.find(([, each]) => Math.abs(seconds) >= 2 * each) ?? UNITS.at(-1);
  const text = RELATIVE.format(Math.trunc(seconds / size), unit);
  return h("time", { datetime: moment, title: moment }, text);
}

// A column that is empty throughout is left out. On a narrow screen each row becomes a card.
export function table(columns, rows, name, keys = []) {
  const used = [...columns.keys()].filter((at) => rows.some((cells) => cells[at]));
  const head = used.map((at) => h("th", { scope: "col" }, columns[at]));
  const row = (cells, index) =>
    h("tr", { "data-key": keys[index] }, used.map((at) => h("td", { "data-label": columns[at] }, cells[at])));
  return h("table", { "aria-label": name }, h("thead", null, h("tr", null, head)), h("tbody", null, rows.map(row)));
}

// A long one shows its first rows until it is unfolded.
export function foldingTable(columns, rows, name, fold = name) {
  if (rows.length <= MOST_ROWS + 2) return table(columns, rows, name);
  const isWhole = unfolded.has(fold);
  return [
    table(columns, isWhole ? rows : rows.slice(0, MOST_ROWS), name),
    folder(fold, { class: "rest" }, isWhole ? "Show fewer" : `Show all ${rows.length}`),
  ];
}
