// Polls the server so that the page follows the store, and remembers where the reader was.

const POLL_MILLISECONDS = 1000;
const PULSE_TIMEOUT_MILLISECONDS = 10_000;
const LONGEST_PRESS_MILLISECONDS = 10_000;
const SCROLLERS = ".scroll, .tall, pre";

/** The server's latest answer to a poll: how long each run is, and whether it is live. */
let pulse;
/** `pulseOfView` as it was when the page was drawn. It is undefined while the page has to be drawn in any case. */
let shownPulse;

/** The part of the pulse that the current view depends on, as a text to compare. */
function pulseOfView() {
  const [, kind, id] = location.hash.split(/[/?]/);
  return JSON.stringify(kind === "run" ? [pulse?.runs[id] ?? pulse, pulse?.logs] : pulse);
}

/** Updates `pulse`, and returns whether that worked. If it did not, the page's footer says so. */
async function readPulse() {
  let problem = "";
  try {
    pulse = await readFromServer(["pulse"], AbortSignal.timeout(PULSE_TIMEOUT_MILLISECONDS));
  } catch (error) {
    problem = `This page may be out of date: ${error.message}`;
    shownPulse = undefined;
  }
  patchChildren(document.getElementById("connection"), h("div", problem && h("span", prose(problem))));
  return !problem;
}

async function poll() {
  if (!document.hidden) {
    const isConnected = await readPulse();
    if (isConnected && !isDrawing && pulseOfView() !== shownPulse) draw();
  }
  setTimeout(poll, POLL_MILLISECONDS);
}

/**
 * A visit is an entry of the browser's history. Each has its scroll `positions`, the values that are `pinned` for it,
 * and `hasNewer`, which says that a pinned value is out of date.
 */
const visits = new Map();

function currentVisit() {
  if (!history.state?.visit) history.replaceState({ visit: Math.random() }, "");
  const { visit, positions } = history.state;
  if (!visits.has(visit)) visits.set(visit, { positions, pinned: new Map() });
  return visits.get(visit);
}

const scrollers = () => [document.scrollingElement, ...main.querySelectorAll(SCROLLERS)];
const scrollPositions = () => scrollers().map((element) => [element.scrollLeft, element.scrollTop]);

function restoreScroll(positions) {
  scrollers().forEach((element, index) => element.scrollTo(...(positions[index] ?? [0, 0])));
}

/**
 * Returns what `make` first gave in this visit. That is for a view in which new data would replace what is being read.
 * Once `version` has changed, the page offers a button that calls `showNewer`.
 */
async function pinForVisit(key, version, make) {
  const visit = currentVisit();
  if (!visit.pinned.has(key)) visit.pinned.set(key, { version, value: await make() });
  const pinned = visit.pinned.get(key);
  visit.hasNewer = pinned.version !== version;
  return pinned.value;
}

function showNewer() {
  currentVisit().pinned.clear();
  draw();
}

/** Resolves once no button of the pointer is down. If the page moved during a click, the click would be lost. */
let pointerRelease = Promise.resolve();

function onPointerDown() {
  const listening = new AbortController();
  pointerRelease = new Promise((resolve) => {
    // The click comes after the release, and before any timer.
    const onRelease = () => setTimeout(resolve);
    for (const kind of ["pointerup", "pointercancel", "contextmenu", "blur"]) {
      addEventListener(kind, onRelease, { signal: listening.signal });
    }
    // After a press on a scroll bar, the page may never be told of the release.
    setTimeout(resolve, LONGEST_PRESS_MILLISECONDS);
  }).then(() => listening.abort());
}
