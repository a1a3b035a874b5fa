// Where the reader was on each page of the history: the scroll, the focus and what was unfolded.
// The browser cannot restore that by itself, as a page is drawn only once its data has come.

const left = new Map();
let current;
export let unfolded;

history.scrollRestoration = "manual";

function place() {
  return { top: scrollY, link: document.activeElement.getAttribute("href"), unfolded: [...unfolded] };
}

// Notes the place on the page that is still shown. Returns that of the address, if it has one.
export function arrive({ isSameView }) {
  if (!history.state?.id) history.replaceState({ id: `${Date.now()}-${Math.random()}` }, "");
  const { id, beforeReload } = history.state;
  if (id === current) return undefined;
  if (current) left.set(current, place());
  current = id;
  const known = left.get(id) ?? beforeReload;
  if (known || !isSameView) unfolded = new Set(known?.unfolded);
  return known ?? (isSameView ? undefined : { top: 0 });
}

export function restore(main, { top, link }) {
  const target = [...main.querySelectorAll("a")].find((each) => each.getAttribute("href") === link);
  (target ?? main).focus({ preventScroll: true });
  scrollTo(0, top);
}

addEventListener("pagehide", () => {
  if (current && current === history.state?.id) history.replaceState({ id: current, beforeReload: place() }, "");
});
