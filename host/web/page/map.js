// The basin map: sampled programs as points, where near means alike. A basin is a cluster of points.

/** Viridis, without its darkest end, which a dark page would hide. */
const RAMP = ["#4b4aa0", "#2c7a96", "#22a884", "#7ad151", "#f5d920"];
const RUN_COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8c6bd8", "#999933"];
const MAP_SIZE = {
  get width() {
    return chartWidth(800);
  },
  get height() {
    return Math.min(560, this.width);
  },
  margin: 56,
};
const LABEL_HEIGHT = 18;
const LISTED_JUMPS = 8;
/** Below this token distance, clusters may be of details rather than of strategies. */
const NEARLY_ALIKE = 0.2;

/** The steps of branches' paths that lead to another basin, the longest first. */
function jumpsOf(map) {
  const steps = map.paths.flatMap((path) => path.steps.map((step) => ({ ...step, path })));
  return steps.filter((step) => step.is_jump).sort((a, b) => b.size - a.size);
}

/** The colour at a fraction of the way along `RAMP`. */
function rampColour(fraction) {
  const position = fraction * (RAMP.length - 1);
  const index = Math.min(RAMP.length - 2, Math.floor(position));
  return `color-mix(in oklab, ${RAMP[index]}, ${RAMP[index + 1]} ${100 * (position - index)}%)`;
}

/** The convex hull of some points, by Andrew's monotone chain. */
function convexHull(points) {
  const turnsRight = ([ax, ay], [bx, by], [cx, cy]) => (bx - ax) * (cy - ay) <= (by - ay) * (cx - ax);
  const halfHull = (sorted) => {
    const chain = [];
    for (const point of sorted) {
      while (chain.length > 1 && turnsRight(chain.at(-2), chain.at(-1), point)) chain.pop();
      chain.push(point);
    }
    return chain;
  };
  const sorted = points.toSorted((a, b) => a[0] - b[0] || a[1] - b[1]);
  return [...halfHull(sorted), ...halfHull(sorted.toReversed())];
}

/** The first position on a small spiral around `[x, y]` that is clear of those `taken`, or else the spiral's end. */
function freePositionNear([x, y], taken) {
  for (let step = 0; ; step++) {
    const radius = 4 * Math.sqrt(step);
    const angle = 2.4 * step;
    const position = [roundTo(x + radius * Math.cos(angle), 1), roundTo(y + radius * Math.sin(angle), 1)];
    const isCovered = taken.some(([otherX, otherY]) => Math.hypot(otherX - position[0], otherY - position[1]) < 7);
    if (!isCovered || step === 40) return position;
  }
}

/** Each point's `[x, y]` in pixels, with one scale for both axes. Points that would hide each other are moved apart. */
function pixelPositions(points) {
  const { width, height, margin } = MAP_SIZE;
  const [minX, maxX] = extent(points.map(({ x }) => x));
  const [minY, maxY] = extent(points.map(({ y }) => y));
  const factor = Math.min((width - 2 * margin) / (maxX - minX || 1), (height - 2 * margin) / (maxY - minY || 1));
  const positions = [];
  for (const { x, y } of points) {
    const exact = [width / 2 + factor * (x - (minX + maxX) / 2), height / 2 - factor * (y - (minY + maxY) / 2)];
    positions.push(freePositionNear(exact, positions));
  }
  return positions;
}

/**
 * Returns a function that makes labels which do not overlap. That function takes a text and `spotsFor`, which lists the
 * wanted spots for a label of some width. It uses the first free spot, or one a few lines off, or else returns null.
 */
function labelPlacer() {
  const taken = [];
  const areApart = (a, b) => a.x > b.x + b.width || b.x > a.x + a.width || Math.abs(a.y - b.y) >= LABEL_HEIGHT;
  const isOnMap = ({ x, y, width }) =>
    x >= 0 && x + width <= MAP_SIZE.width && y >= LABEL_HEIGHT && y <= MAP_SIZE.height;
  return (text, spotsFor) => {
    const width = 8 * text.length + 4;
    const shifts = [0, -1, 1, -2, 2, -3, 3, -4, 4];
    const candidates = shifts.flatMap((lines) =>
      spotsFor(width).map(([x, y]) => ({ x, y: y + lines * LABEL_HEIGHT, width })),
    );
    const box = candidates.find(
      (candidate) => isOnMap(candidate) && taken.every((other) => areApart(candidate, other)),
    );
    if (!box) return null;
    taken.push(box);
    return svgText("strong.halo", box.x + width / 2, box.y, text, "middle");
  };
}

/** A point has its run's id in `run`, so it can stand for the run in a URL. A point without a branch is a start. */
function pointUrl(point) {
  return point.branch ? turnUrl(point, point.branch, point.turn) : filesUrl(point, point.snapshot);
}

function pointTip(map, point) {
  const origin = point.branch ? `branch ${point.branch}, turn ${point.turn}` : "the start";
  const name = map.runs.length > 1 ? `${point.run}, ${origin}` : origin;
  return [formatScore(point.score), name, point.note, point.specification?.slice(0, 300)].filter(Boolean).join("\n");
}

/** The value of the URL's option `path` that highlights a branch's path. */
const pathKey = (path) => `${path.run}/${path.branch}`;
const runColour = (map, id) => RUN_COLOURS[map.runs.indexOf(id) % RUN_COLOURS.length];

/** The shaded `areas` of the basins and their `labels`, if there are several basins. */
function basinLayers(map, positions, placeLabel) {
  const areas = [];
  const labels = [];
  if (map.basins <= 1) return { areas, labels };
  for (let number = 1; number <= map.basins; number++) {
    const members = positions.filter((_, index) => map.points[index].basin === number);
    const [minX, maxX] = extent(members.map(([x]) => x));
    const [minY, maxY] = extent(members.map(([, y]) => y));
    const aboveOrBelow = (width) => [minY - 28, maxY + 38].map((y) => [(minX + maxX - width) / 2, y]);
    areas.push(h("path.basin", { d: `${linePath(convexHull(members))}Z`, style: { fill: "var(--sunken)" } }));
    labels.push(placeLabel(`Basin ${number}`, aboveOrBelow));
  }
  return { areas, labels };
}

/** The `dots` of the points, and the `marks` of the starts and the bests, which are rings and labels. */
function pointLayers(map, positions, colourOf, placeLabel) {
  const dots = [];
  const marks = [];
  const labelled = [];
  for (const [index, point] of map.points.entries()) {
    const [cx, cy] = positions[index];
    const style = { radius: 6, fill: colourOf(point), isTabStop: true };
    dots.push(linkedPoint(pointUrl(point), pointTip(map, point), [cx, cy], style));
    if (point.branch && !point.is_best) continue;

    marks.push(h("circle.ring", { cx, cy, r: 9 }));
    const name = point.is_best ? "best" : "start";
    // Several runs share their start, and often their best. One label serves all that are close together.
    if (labelled.some((other) => other.name === name && Math.hypot(other.cx - cx, other.cy - cy) <= 45)) continue;
    labelled.push({ name, cx, cy });
    const rightOrLeft = (width) => [cx + 11, cx - 11 - width].map((x) => [x, cy + 4]);
    marks.push(placeLabel(name, rightOrLeft));
  }
  return { dots, marks };
}

function branchPathLine(map, path, positions, colouring) {
  const pointIndices = [path.steps[0].from, ...path.steps.map((step) => step.to)];
  const d = linePath(pointIndices.map((index) => positions[index]));
  const style = colouring === "run" ? { stroke: runColour(map, path.run) } : {};
  const isChosen = currentRoute().options.path === pathKey(path);
  return h(isChosen ? "path.way.chosen" : "path.way", { d, "data-tip": `Branch ${path.branch}`, style });
}

function jumpArrow({ from, to, size }, positions) {
  const [fromX, fromY] = positions[from];
  const [toX, toY] = positions[to];
  const angle = Math.atan2(toY - fromY, toX - fromX);
  const beforeEnd = (distance, spread) => [
    toX - distance * Math.cos(angle + spread),
    toY - distance * Math.sin(angle + spread),
  ];
  const shaft = linePath([[fromX, fromY], beforeEnd(9, 0)]);
  const head = linePath([beforeEnd(19, 0.27), beforeEnd(9, 0), beforeEnd(19, -0.27)]);
  return h("path.jump", { d: shaft + head, "data-tip": `${formatInteger(size)} median steps` });
}

/** How points are coloured: `colourOf` a point, and the items of the legend that explain the colours. */
function colourScheme(map, run, colouring) {
  if (colouring === "run") {
    const swatch = (id) => h("span.ramp", { style: { width: "12px", background: runColour(map, id) } });
    return {
      colourOf: (point) => runColour(map, point.run),
      legendItems: map.runs.map((id) => h("span", swatch(id), id)),
    };
  }
  const merits = [...new Set(map.points.map((point) => merit(run, point.score)))].sort((a, b) => a - b);
  // `merit` at most changes the sign, so it also turns a merit back into its score.
  const worst = formatScore(merit(run, merits[0]));
  const best = formatScore(merit(run, merits.at(-1)));
  const ramp = h("span.ramp", { style: { background: `linear-gradient(to right, ${RAMP})` } });
  return {
    colourOf: (point) => rampColour(merits.indexOf(merit(run, point.score)) / (merits.length - 1 || 1)),
    legendItems: [h("span", `score: ${worst}`, ramp, `${best}, by rank`)],
  };
}

function mapCaption(map, colouring) {
  const all = map.submissions == null ? "the valid submissions" : `the ${counted(map.submissions, "valid submission")}`;
  return [
    `The points are a sample of the programs in ${all}.`,
    "Data, trained models and notes do not count, and a program that was submitted several times has its best score.",
    colouring === "run"
      ? "The colour is the run."
      : "The colour is the rank of the score, from purple for the worst to yellow for the best.",
    "A step leads from one sampled program of a branch to its next, and may span several turns.",
    "Its length is given in median steps: 1 is a typical step of this map.",
  ].join(" ");
}

/** `colouring` is `score` or `run`. */
function mapPicture(map, run, colouring) {
  const positions = pixelPositions(map.points);
  const { colourOf, legendItems } = colourScheme(map, run, colouring);
  const placeLabel = labelPlacer();
  const basins = basinLayers(map, positions, placeLabel);
  const points = pointLayers(map, positions, colourOf, placeLabel);
  const paths = map.paths.map((path) => branchPathLine(map, path, positions, colouring));
  const jumps = jumpsOf(map)
    .slice(0, LISTED_JUMPS)
    .map((jump) => jumpArrow(jump, positions));
  const attributes = {
    viewBox: `0 0 ${MAP_SIZE.width} ${MAP_SIZE.height}`,
    role: "group",
    "aria-label": "The basin map",
  };
  return [
    h("div.scroll", h("svg.chart", attributes, basins.areas, paths, jumps, points.dots, points.marks, basins.labels)),
    legend(...legendItems, ["way", "a branch's path"], jumps.length > 0 && ["jump", "jump to another basin"]),
    h("p.quiet", mapCaption(map, colouring)),
  ];
}

function basinTable(map, run) {
  const basins = Array.from({ length: map.basins }, (_, index) =>
    map.points.filter(({ basin }) => basin === index + 1),
  );
  const bestCell = (points) => {
    const best = points.reduce((a, b) => (merit(run, b.score) > merit(run, a.score) ? b : a));
    return link(pointUrl(best), formatScore(best.score));
  };
  const columns = [
    ["basin", (_, index) => index + 1],
    ["#points", (points) => points.length],
    ["#its best", bestCell],
  ];
  return card(counted(map.basins, "basin"), null, table(basins, columns));
}

function jumpTable(map) {
  const jumps = jumpsOf(map).slice(0, LISTED_JUMPS);
  if (jumps.length === 0) return null;
  const branchCell = ({ path }) => {
    const name = map.runs.length > 1 ? `${path.run.slice(0, 4)} ${path.branch}` : path.branch;
    return link(withOptions({ path: pathKey(path) }), name);
  };
  const basinsCell = (jump) => {
    const from = map.points[jump.from];
    const to = map.points[jump.to];
    return link(diffUrl(to, from.snapshot, to.snapshot), `${from.basin} → ${to.basin}`);
  };
  const columns = [
    ["branch", branchCell],
    ["basins", basinsCell],
    ["#median steps", ({ size }) => formatInteger(size)],
  ];
  const note = "A path begins at the nearest ancestor on the map, so an ancestor may have made its first jump.";
  return card("The longest jumps", null, table(jumps, columns), h("p.quiet", note));
}

function reliabilityCard(map) {
  const method = map.model
    ? `Model-labelled: ${map.model} wrote a specification of each submission and judged which are alike, ` +
      "when the map was made."
    : "Judged by a distance between normalised token sequences, with no model. " +
      "For a model's judgement, run `forkflush map RUN --model NAME`.";
  const judgements = formatInteger(map.held_out_triplets);
  const secondAgreement = formatPercent(map.cross_check.agreement);
  const likeness = map.cross_check.basin_likeness.toFixed(2);
  return card(
    "How far to trust it",
    null,
    h(
      "p",
      h("strong", formatPercent(map.agreement)),
      ` of ${judgements} held-out judgements hold on the map. Chance is 50%.`,
    ),
    h("p", `A second embedding gets ${secondAgreement}, and its clusters match these by ${likeness} of 1.`),
    h("p.quiet", prose(method)),
  );
}

/** A warning if the programs are too alike for the map to say much. */
function likenessNotice(map) {
  if (map.only_constants_differ) {
    return notice(
      "These are one program, and differ only in their constants. " +
        "So there is one basin, and the map shows its settings.",
    );
  }
  if (map.largest_token_distance < NEARLY_ALIKE) {
    const distance = formatPercent(map.largest_token_distance);
    return notice(`These programs are nearly alike: they differ in at most ${distance} of their token sequences.`);
  }
  return null;
}

/** `ids` are those of one or more runs, joined by `+`. `run` is given if the map is a tab of that run. */
async function mapView(ids, run) {
  const version = run?.submissions ?? String(ids.split("+").map((id) => pulse?.runs[id]?.[0]));
  const map = await pinForVisit(ids, version, () => read("map", ids));
  run ??= await read("run", map.runs[0]);
  const hasSeveralRuns = map.runs.length > 1;
  const colouring = currentRoute().options.colour ?? (hasSeveralRuns ? "run" : "score");
  const picture = card(
    [counted(map.points.length, "sampled program"), quiet(" · near means alike")],
    hasSeveralRuns && optionLinks("colour", ["score", "run"], colouring),
    mapPicture(map, run, colouring),
  );
  const sidebar = h("div.stack", basinTable(map, run), jumpTable(map), reliabilityCard(map));
  return [likenessNotice(map), h("div.sidebar.right", picture, sidebar)];
}
