// Chooses the view that the URL names, and keeps it up to date.

const RUN_VIEWS = new Map([
  ["", ["", overview]],
  ["gains", ["gains", gainsView]],
  ["submissions", ["submissions", submissionsView]],
  ["branches", ["branches", branchesView]],
  ["faults", ["branches", faultsView]],
  ["branch", ["branches", branchView]],
  ["turn", ["branches", turnView]],
  ["questions", ["questions", questionsView]],
  ["question", ["questions", questionView]],
  ["files", ["files", filesView]],
  ["diff", ["diff", diffView]],
  ["map", ["map", (run) => mapView(run.run, run)]],
]);
const FOCUSABLE = "a[href], summary, input, button, pre";

const main = document.querySelector("main");
const tip = document.getElementById("tip");
let drawings = 0;
let isDrawing = false;
/** The `path` and the `visit` that the page shows. */
let shown = {};

/** Gives the links to where we are, and the view. */
async function view() {
  const [kind, id, name = "", ...rest] = here().path;
  if (!kind) return [[], await runsView()];
  if (kind === "comparison") return [[link(url(kind, id), "comparison")], await comparisonView(id)];
  if (kind === "map") return [[link(url(kind, id), "basin map")], [h("h1", "Basin map"), await mapView(id)]];
  if (kind !== "run" || !RUN_VIEWS.has(name)) throw new Error("there is no such view");
  const [run, [tab, draw]] = [await read("run", id), RUN_VIEWS.get(name)];
  return [
    [link(url("run", run.run), `${run.task} ${run.run}`)],
    runFrame(run, tab, await orProblem(() => draw(run, ...rest))),
  ];
}

async function draw() {
  const [drawing, visit, path, ofView] = [++drawings, currentVisit(), location.hash.split("?")[0], pulseOfView()];
  isDrawing = true;
  const drawn = await orProblem(view).catch((gone) => gone);
  await pointerRelease;
  if (drawing !== drawings) return;
  isDrawing = false;
  // The address changes a moment before we are told of it.
  if (visit !== currentVisit()) return;
  const isGone = drawn instanceof ServerGone;
  shownPulse = isGone ? undefined : ofView;
  if (isGone && visit === shown.visit) return;
  if (isGone) return show([], notice(drawn.message), {});
  const [crumbs, body] = Array.isArray(drawn) ? drawn : [[], drawn];
  show(crumbs, body, { path, visit });
}

function show(crumbs, body, next) {
  const [focused, isNewPath] = [document.activeElement, next.path !== shown.path];
  const nameOf = (element) => element.rel || element.textContent;
  const namesakes = () =>
    [...main.querySelectorAll(FOCUSABLE)].filter((element) => nameOf(element) === nameOf(focused));
  const place = namesakes().indexOf(focused);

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
  if (isNewPath || !focused.isConnected) (namesakes()[place] ?? main).focus({ preventScroll: true });
  tip.hidden ||= isNewPath;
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

function showTip(event) {
  const subject = event.target.closest("[data-tip]");
  tip.hidden = !subject;
  if (!subject) return;
  tip.textContent = printable(subject.dataset.tip);
  const box = subject.getBoundingClientRect();
  const [x, y] = [event.clientX ?? box.right, event.clientY ?? box.bottom];
  tip.style.left = `${Math.max(4, Math.min(x + 12, innerWidth - tip.offsetWidth - 24))}px`;
  tip.style.top = `${y + 14 + tip.offsetHeight < innerHeight ? y + 14 : y - 14 - tip.offsetHeight}px`;
}

function onKey(event) {
  const rel = { ArrowLeft: "prev", ArrowRight: "next" }[event.key];
  const isPlain = !(
    event.altKey ||
    event.ctrlKey ||
    event.metaKey ||
    event.shiftKey ||
    event.target.closest("input, pre, .scroll")
  );
  if (rel && isPlain) main.querySelector(`a[rel=${rel}]`)?.click();
  tip.hidden ||= event.key === "Escape";
}

function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

async function start() {
  document.getElementById("theme").addEventListener("click", switchTheme);
  document.addEventListener("keydown", onKey);
  ["pointerover", "focusin"].forEach((kind) => document.addEventListener(kind, showTip));
  document.getElementById("newer").addEventListener("click", showNewer);
  addEventListener("pointerdown", awaitRelease);
  addEventListener("hashchange", onNavigation);
  addEventListener("resize", onResize);
  // The browser would restore the position before the view has been read.
  history.scrollRestoration = "manual";
  addEventListener("beforeunload", () => history.replaceState({ ...history.state, positions: scrollPositions() }, ""));
  const runs = isReport && !location.hash ? (await read("runs")).runs : [];
  if (runs.length === 1) history.replaceState(null, "", url("run", runs[0].run));
  if (!isReport) await readPulse();
  draw();
  if (!isReport) setTimeout(follow, POLL_MILLISECONDS);
}

start();
