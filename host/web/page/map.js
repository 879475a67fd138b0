// The basin map.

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
const LISTED_JUMPS = 8;
/** Below this token distance, clusters may be of details rather than of strategies. */
const NEARLY_ALIKE = 0.2;

const areNearlyAlike = (map) => map.largest_token_distance < NEARLY_ALIKE;

function jumpsOf(map) {
  const steps = map.paths.flatMap((path) => path.steps.map((step) => ({ ...step, path })));
  return steps.filter((step) => step.is_jump).sort((a, b) => b.size - a.size);
}

function rampColour(part) {
  const at = Math.min(RAMP.length - 2, Math.floor(part * (RAMP.length - 1)));
  return `color-mix(in oklab, ${RAMP[at]}, ${RAMP[at + 1]} ${100 * (part * (RAMP.length - 1) - at)}%)`;
}

/** Andrew's monotone chain. */
function hull(points) {
  const half = (sorted) => {
    const chain = [];
    const turnsRight = ([ax, ay], [bx, by], [cx, cy]) => (bx - ax) * (cy - ay) <= (by - ay) * (cx - ax);
    for (const point of sorted) {
      while (chain.length > 1 && turnsRight(chain.at(-2), chain.at(-1), point)) chain.pop();
      chain.push(point);
    }
    return chain;
  };
  const sorted = points.toSorted((a, b) => a[0] - b[0] || a[1] - b[1]);
  return [...half(sorted), ...half(sorted.toReversed())];
}

/** One scale for both axes. Points that would hide each other are fanned out by a few pixels. */
function placesOf(points) {
  const { width, height, margin } = MAP_SIZE;
  const [xs, ys] = ["x", "y"].map((axis) => extent(points.map((point) => point[axis])));
  const factor = Math.min((width - 2 * margin) / (xs[1] - xs[0] || 1), (height - 2 * margin) / (ys[1] - ys[0] || 1));
  const places = [];
  for (const point of points) {
    const centre = [
      width / 2 + factor * (point.x - (xs[0] + xs[1]) / 2),
      height / 2 - factor * (point.y - (ys[0] + ys[1]) / 2),
    ];
    const around = (turn) =>
      [Math.cos, Math.sin].map((wave, axis) => +(centre[axis] + 4 * Math.sqrt(turn) * wave(2.4 * turn)).toFixed(1));
    let turn = 0;
    while (turn < 40 && places.some(([x, y]) => Math.hypot(x - around(turn)[0], y - around(turn)[1]) < 7)) turn++;
    places.push(around(turn));
  }
  return places;
}

/** Gives a function that puts a label at the first of its spots that no earlier label covers, or else a little further off. */
function labelPlacer() {
  const [boxes, height] = [[], 18];
  const isFree = (box) =>
    boxes.every(
      (other) => box.x > other.x + other.width || other.x > box.x + box.width || Math.abs(box.y - other.y) >= height,
    );
  return (text, spots) => {
    const width = 8 * text.length + 4;
    const shifts = [0, -1, 1, -2, 2, -3, 3, -4, 4];
    const choices = shifts.flatMap((lines) => spots(width).map(([x, y]) => ({ x, y: y + lines * height, width })));
    const box = choices.find(
      (it) => it.x >= 0 && it.x + width <= MAP_SIZE.width && it.y >= height && it.y <= MAP_SIZE.height && isFree(it),
    );
    if (!box) return null;
    boxes.push(box);
    return label("strong.halo", box.x + width / 2, box.y, text, "middle");
  };
}

function pointUrl(point) {
  return point.branch ? turnUrl(point, point.branch, point.turn) : filesUrl(point, point.snapshot);
}

const pointName = (map, point) =>
  [map.runs.length > 1 && point.run, point.branch ? `branch ${point.branch}, turn ${point.turn}` : "the start"]
    .filter(Boolean)
    .join(", ");

function aboutMap(map, colouring) {
  const all = map.submissions == null ? "the valid submissions" : `the ${counted(map.submissions, "valid submission")}`;
  return [
    `The points are a sample of the programs in ${all}. Data, trained models and notes do not count, and a program that was submitted several times has its best score.`,
    colouring === "run"
      ? "The colour is the run."
      : "The colour is the rank of the score, from purple for the worst to yellow for the best.",
    "A step leads from one sampled program of a branch to its next, and may span several turns. Its length is given in median steps: 1 is a typical step of this map.",
  ].join(" ");
}

function mapPicture(map, run, colouring) {
  const places = placesOf(map.points);
  const merits = [...new Set(map.points.map((point) => merit(run, point.score)))].sort((a, b) => a - b);
  const colour = (point) =>
    colouring === "run"
      ? RUN_COLOURS[map.runs.indexOf(point.run) % RUN_COLOURS.length]
      : rampColour(merits.indexOf(merit(run, point.score)) / (merits.length - 1 || 1));
  const placeLabel = labelPlacer();
  const basin = (number) => {
    const own = places.filter((_, at) => map.points[at].basin === number);
    const [xs, ys] = [0, 1].map((axis) => extent(own.map((place) => place[axis])));
    const aboveOrBelow = (width) => [ys[0] - 28, ys[1] + 38].map((y) => [(xs[0] + xs[1] - width) / 2, y]);
    return [
      h("path.basin", { d: `${polyline(hull(own))}Z`, style: { fill: "var(--sunken)" } }),
      placeLabel(`Basin ${number}`, aboveOrBelow),
    ];
  };
  const basins = map.basins > 1 ? Array.from({ length: map.basins }, (_, at) => basin(at + 1)) : [];
  const way = (path) => {
    const d = polyline([path.steps[0].from, ...path.steps.map((step) => step.to)].map((at) => places[at]));
    const isChosen = here().options.path === `${path.run}/${path.branch}`;
    return h(isChosen ? "path.way.chosen" : "path.way", {
      d,
      "data-tip": `Branch ${path.branch}`,
      style: colouring === "run" ? { stroke: colour(path) } : {},
    });
  };
  const jumps = jumpsOf(map)
    .slice(0, LISTED_JUMPS)
    .map(({ from, to, size }) => {
      const [[ax, ay], [bx, by]] = [places[from], places[to]];
      const angle = Math.atan2(by - ay, bx - ax);
      const back = (length, turn) => [bx - length * Math.cos(angle + turn), by - length * Math.sin(angle + turn)];
      return h("path.jump", {
        d: polyline([[ax, ay], back(9, 0)]) + polyline([back(19, 0.27), back(9, 0), back(19, -0.27)]),
        "data-tip": `${whole(size)} median steps`,
      });
    });
  const named = [];
  const point = (it, at) => {
    const tip = [score(it.score), pointName(map, it), it.note, it.specification?.slice(0, 300)]
      .filter(Boolean)
      .join("\n");
    const [cx, cy] = places[at];
    const name = it.is_best ? "best" : !it.branch && "start";
    // Several runs share their start, and often their best.
    const isFirstHere = name && named.every(([other, x, y]) => other !== name || Math.hypot(x - cx, y - cy) > 45);
    if (isFirstHere) named.push([name, cx, cy]);
    return [
      linkedPoint(pointUrl(it), tip, places[at], { radius: 6, fill: colour(it), isStop: true }),
      name && [
        h("circle.ring", { cx, cy, r: 9 }),
        isFirstHere &&
          placeLabel(name, (width) => [
            [cx + 11, cy + 4],
            [cx - 11 - width, cy + 4],
          ]),
      ],
    ];
  };
  const points = map.points.map(point);
  const [worst, best] = [merits[0], merits.at(-1)].map((value) => score(merit(run, value)));
  const key =
    colouring === "run"
      ? map.runs.map((id) =>
          h("span", h("span.ramp", { style: { width: "12px", background: colour({ run: id }) } }), id),
        )
      : [
          h(
            "span",
            `score: ${worst}`,
            h("span.ramp", { style: { background: `linear-gradient(to right, ${RAMP})` } }),
            `${best}, by rank`,
          ),
        ];
  const layers = [
    basins.map(([area]) => area),
    map.paths.map(way),
    jumps,
    points.map(([dot]) => dot),
    points.map(([, name]) => name),
    basins.map(([, name]) => name),
  ];
  return [
    h(
      "div.scroll",
      h(
        "svg.chart",
        { viewBox: `0 0 ${MAP_SIZE.width} ${MAP_SIZE.height}`, role: "group", "aria-label": "The basin map" },
        layers,
      ),
    ),
    legend(...key, ["way", "a branch's path"], jumps.length > 0 && ["jump", "jump to another basin"]),
    h("p.quiet", aboutMap(map, colouring)),
  ];
}

async function mapView(ids, run) {
  const version = run?.submissions ?? String(ids.split("+").map((id) => pulse?.runs[id]?.[0]));
  const map = await held(ids, version, () => read("map", ids));
  run ??= await read("run", map.runs[0]);
  const colouring = here().options.colour ?? (map.runs.length > 1 ? "run" : "score");
  const basins = Array.from({ length: map.basins }, (_, at) => map.points.filter((point) => point.basin === at + 1));
  const bestOf = (points) => points.reduce((a, b) => (merit(run, b.score) > merit(run, a.score) ? b : a));
  const basinColumns = [
    ["basin", (_, at) => at + 1],
    ["#points", (points) => points.length],
    ["#its best", (points) => link(pointUrl(bestOf(points)), score(bestOf(points).score))],
  ];
  const jumpColumns = [
    [
      "branch",
      ({ path }) =>
        link(
          withOptions({ path: `${path.run}/${path.branch}` }),
          map.runs.length > 1 ? `${path.run.slice(0, 4)} ${path.branch}` : path.branch,
        ),
    ],
    [
      "basins",
      ({ from, to }) =>
        link(
          diffUrl(map.points[to], map.points[from].snapshot, map.points[to].snapshot),
          `${map.points[from].basin} → ${map.points[to].basin}`,
        ),
    ],
    ["#median steps", ({ size }) => whole(size)],
  ];
  const jumps = jumpsOf(map).slice(0, LISTED_JUMPS);
  const judge = map.model
    ? `Model-labelled: ${map.model} wrote a specification of each submission and judged which are alike, when the map was made.`
    : "Judged by a distance between normalised token sequences, with no model. For a model's judgement, run `forkflush map RUN --model NAME`.";
  return [
    map.only_constants_differ
      ? notice(
          "These are one program, and differ only in their constants. So there is one basin, and the map shows its settings.",
        )
      : areNearlyAlike(map) &&
        notice(
          `These programs are nearly alike: they differ in at most ${percent(map.largest_token_distance)} of their token sequences.`,
        ),
    h(
      "div.sidebar.right",
      card(
        [counted(map.points.length, "sampled program"), quiet(" · near means alike")],
        map.runs.length > 1 && choices("colour", ["score", "run"], colouring),
        mapPicture(map, run, colouring),
      ),
      h(
        "div.stack",
        card(counted(map.basins, "basin"), null, table(basins, basinColumns)),
        jumps.length > 0 &&
          card(
            "The longest jumps",
            null,
            table(jumps, jumpColumns),
            h(
              "p.quiet",
              "A path begins at the nearest ancestor on the map, so an ancestor may have made its first jump.",
            ),
          ),
        card(
          "How far to trust it",
          null,
          h(
            "p",
            h("strong", percent(map.agreement)),
            ` of ${whole(map.held_out_triplets)} held-out judgements hold on the map. Chance is 50%.`,
          ),
          h(
            "p",
            `A second embedding gets ${percent(map.cross_check.agreement)}, and its clusters match these by ${map.cross_check.basin_likeness.toFixed(2)} of 1.`,
          ),
          h("p.quiet", prose(judge)),
        ),
      ),
    ),
  ];
}
