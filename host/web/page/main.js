// Chooses the view that the URL names, and keeps it up to date. A view is a function that returns elements.

/** The views of a run by their names in the URL, each with the tab that it belongs to. */
const RUN_VIEWS = new Map([
  ["", { tab: "", view: overview }],
  ["gains", { tab: "gains", view: gainsView }],
  ["submissions", { tab: "submissions", view: submissionsView }],
  ["branches", { tab: "branches", view: branchesView }],
  ["faults", { tab: "branches", view: faultsView }],
  ["branch", { tab: "branches", view: branchView }],
  ["turn", { tab: "branches", view: turnView }],
  ["questions", { tab: "questions", view: questionsView }],
  ["question", { tab: "questions", view: questionView }],
  ["files", { tab: "files", view: filesView }],
  ["diff", { tab: "diff", view: diffView }],
  ["map", { tab: "map", view: (run) => mapView(run.run, run) }],
]);
const FOCUSABLE = "a[href], summary, input, button, pre";

const main = document.querySelector("main");
const tooltip = document.getElementById("tip");
/** Counts the calls of `draw`, so that a call can tell that a later one has begun. */
let latestDrawing = 0;
let isDrawing = false;
/** The `path` and the `visit` that the page shows. */
let shown = {};

/** Makes the view that the URL names. Returns `[crumbs, body]`, where the crumbs are the links in the page's header. */
async function makeView() {
  const [kind, id, name = "", ...rest] = currentRoute().path;
  if (!kind) return [[], await runsView()];
  if (kind === "comparison") return [[link(url(kind, id), "comparison")], await comparisonView(id)];
  if (kind === "map") return [[link(url(kind, id), "basin map")], [h("h1", "Basin map"), await mapView(id)]];
  if (kind !== "run" || !RUN_VIEWS.has(name)) throw new Error("there is no such view");
  const run = await read("run", id);
  const { tab, view } = RUN_VIEWS.get(name);
  const body = await orNotice(() => view(run, ...rest));
  return [[link(url("run", run.run), `${run.task} ${run.run}`)], runFrame(run, tab, body)];
}

/** Makes the current view and shows it, unless a later call or a navigation has overtaken this call. */
async function draw() {
  const drawing = ++latestDrawing;
  const visit = currentVisit();
  const path = location.hash.split("?")[0];
  const drawnPulse = pulseOfView();
  isDrawing = true;
  // The result is `[crumbs, body]`, a notice, or a `ServerGone`.
  const result = await orNotice(makeView).catch((serverGone) => serverGone);
  await pointerRelease;
  if (drawing !== latestDrawing) return;
  isDrawing = false;
  // The address changes a moment before the event `hashchange` says so.
  if (visit !== currentVisit()) return;
  if (result instanceof ServerGone) {
    shownPulse = undefined;
    // A view that is already shown stays, although it may be out of date.
    if (visit !== shown.visit) show([], notice(result.message), {});
    return;
  }
  shownPulse = drawnPulse;
  const [crumbs, body] = Array.isArray(result) ? result : [[], result];
  show(crumbs, body, { path, visit });
}

/** The focusable elements with the same `rel` or text as `element`. One takes over the focus if `element` is gone. */
function lookalikesOf(element) {
  const nameOf = ({ rel, textContent }) => rel || textContent;
  return [...main.querySelectorAll(FOCUSABLE)].filter((other) => nameOf(other) === nameOf(element));
}

/** Puts a view on the page, and keeps or restores the focus and the scroll positions. `next` becomes `shown`. */
function show(crumbs, body, next) {
  const isNewPath = next.path !== shown.path;
  const focused = document.activeElement;
  const focusIndex = lookalikesOf(focused).indexOf(focused);

  const drawing = h("div", body);
  if (isNewPath) main.replaceChildren(...drawing.childNodes);
  else if (next.visit === shown.visit) patchInPlace(main, drawing);
  else patchChildren(main, drawing);
  main.classList.remove("loading");
  patchChildren(document.getElementById("crumbs"), h("div", crumbs.length > 0 && link(url(), "runs"), crumbs));
  document.title = [...crumbs.map((crumb) => crumb.textContent), "forkflush"].join(" · ");
  document.getElementById("newer").hidden = !next.visit?.hasNewer;

  if (next.visit !== shown.visit && next.visit?.positions) restoreScroll(next.visit.positions);
  else if (isNewPath) scrollTo(0, 0);
  if (isNewPath) centreCurrentTab();
  if (isNewPath || !focused.isConnected) (lookalikesOf(focused)[focusIndex] ?? main).focus({ preventScroll: true });
  if (isNewPath) tooltip.hidden = true;
  shown = next;
}

function centreCurrentTab() {
  const tab = main.querySelector(".tabs [aria-current]");
  if (tab) tab.parentNode.scrollLeft = tab.offsetLeft - (tab.parentNode.clientWidth - tab.offsetWidth) / 2;
}

function onNavigation() {
  if (shown.visit) shown.visit.positions = scrollPositions();
  main.classList.add("loading");
  draw();
}

function onResize() {
  centreCurrentTab();
  if (main.querySelector(".chart")) draw();
}

/** Shows the `data-tip` of the element that the pointer or the focus has reached. */
function showTooltip(event) {
  const subject = event.target.closest("[data-tip]");
  tooltip.hidden = !subject;
  if (!subject) return;
  tooltip.textContent = printable(subject.dataset.tip);
  const box = subject.getBoundingClientRect();
  const x = event.clientX ?? box.right;
  const y = event.clientY ?? box.bottom;
  tooltip.style.left = `${Math.max(4, Math.min(x + 12, innerWidth - tooltip.offsetWidth - 24))}px`;
  const fitsBelow = y + 14 + tooltip.offsetHeight < innerHeight;
  tooltip.style.top = `${fitsBelow ? y + 14 : y - 14 - tooltip.offsetHeight}px`;
}

/** The left and right arrows follow the links to the previous and the next item, and Escape hides the tooltip. */
function onKey(event) {
  const rel = { ArrowLeft: "prev", ArrowRight: "next" }[event.key];
  const hasModifier = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
  if (rel && !hasModifier && !event.target.closest("input, pre, .scroll")) main.querySelector(`a[rel=${rel}]`)?.click();
  if (event.key === "Escape") tooltip.hidden = true;
}

function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

async function startPage() {
  document.getElementById("theme").addEventListener("click", switchTheme);
  document.addEventListener("keydown", onKey);
  document.addEventListener("pointerover", showTooltip);
  document.addEventListener("focusin", showTooltip);
  document.getElementById("newer").addEventListener("click", showNewer);
  addEventListener("pointerdown", onPointerDown);
  addEventListener("hashchange", onNavigation);
  addEventListener("resize", onResize);
  // The browser would restore the scroll position before the view's data has been read.
  history.scrollRestoration = "manual";
  addEventListener("beforeunload", () => history.replaceState({ ...history.state, positions: scrollPositions() }, ""));

  if (!isReport) {
    await readPulse();
    setTimeout(poll, POLL_MILLISECONDS);
  } else if (!location.hash) {
    // A report of one run opens at that run.
    const { runs } = await read("runs");
    if (runs.length === 1) history.replaceState(null, "", url("run", runs[0].run));
  }
  draw();
}

startPage();
