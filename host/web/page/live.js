// Follows the store, and remembers where the reader was.

const POLL_MILLISECONDS = 1000;
const PULSE_PATIENCE_MILLISECONDS = 10_000;
const LONGEST_PRESS_MILLISECONDS = 10_000;
const SCROLLERS = ".scroll, .tall, pre";

/** The server's last word on how long each run is, and whether it is live. */
let pulse;
/** The part of the pulse that the page shows. It is undefined while the page has to be drawn in any case. */
let shownPulse;

function pulseOfView() {
  const [, kind, id] = location.hash.split(/[/?]/);
  return JSON.stringify(kind === "run" ? [pulse?.runs[id] ?? pulse, pulse?.logs] : pulse);
}

async function readPulse() {
  let problem = "";
  try {
    pulse = await readFromServer(["pulse"], AbortSignal.timeout(PULSE_PATIENCE_MILLISECONDS));
  } catch (error) {
    problem = `This page may be out of date: ${error.message}`;
    shownPulse = undefined;
  }
  patchChildren(document.getElementById("connection"), h("div", problem && h("span", prose(problem))));
  return !problem;
}

async function follow() {
  if (!document.hidden && (await readPulse()) && !isDrawing && pulseOfView() !== shownPulse) draw();
  setTimeout(follow, POLL_MILLISECONDS);
}

/** What belongs to each entry of the browser's history: its scroll `positions`, and what it has `held`. */
const visits = new Map();

function currentVisit() {
  if (!history.state?.visit) history.replaceState({ visit: Math.random() }, "");
  const { visit, positions } = history.state;
  if (!visits.has(visit)) visits.set(visit, { positions, held: new Map() });
  return visits.get(visit);
}

const scrollers = () => [document.scrollingElement, ...main.querySelectorAll(SCROLLERS)];
const scrollPositions = () => scrollers().map((it) => [it.scrollLeft, it.scrollTop]);
const restoreScroll = (positions) => scrollers().forEach((it, at) => it.scrollTo(...(positions[at] ?? [0, 0])));

/**
 * Keeps to what `make` first gave in this visit, for a view in which news would replace what is being read.
 * Once `version` has changed, the page offers the newer one.
 */
async function held(key, version, make) {
  const visit = currentVisit();
  if (!visit.held.has(key)) visit.held.set(key, { version, value: await make() });
  const kept = visit.held.get(key);
  visit.hasNewer = kept.version !== version;
  return kept.value;
}

function showNewer() {
  currentVisit().held.clear();
  draw();
}

/** Resolves once no button of the pointer is down. If the page moved in the middle of a click, the click would be lost. */
let pointerRelease = Promise.resolve();

function awaitRelease() {
  const listening = new AbortController();
  pointerRelease = new Promise((resolve) => {
    // The click comes after the release, and before any timer.
    const onRelease = () => setTimeout(resolve);
    for (const kind of ["pointerup", "pointercancel", "contextmenu", "blur"])
      addEventListener(kind, onRelease, { signal: listening.signal });
    // A scroll bar may keep the release to itself.
    setTimeout(resolve, LONGEST_PRESS_MILLISECONDS);
  }).then(() => listening.abort());
}
