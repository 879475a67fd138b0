// The graph of branches: a column for each round, with the best's line of descent along the top.

const TREE = { width: 1142, startWidth: 110, top: 28 };
const MAX_WIDE_COLUMNS = 4;
const MAX_BOXED_COLUMNS = 10;

/** Of a large run, the server gives only these. */
const drawnBranches = (run) => run.rounds.flatMap((round) => round.branches);

/** The more rounds there are, the smaller a branch is drawn, so that all fit the page's width. */
function nodeShape(run) {
  const across = Math.min(320, (TREE.width - TREE.startWidth) / Math.max(1, run.rounds.length));
  if (run.rounds.length <= MAX_WIDE_COLUMNS) {
    const height = drawnBranches(run).some(labelText) ? 44 : 28;
    return { kind: "wide", across, width: across - 56, height, down: height + 10 };
  }
  if (run.rounds.length <= MAX_BOXED_COLUMNS)
    return { kind: "narrow", across, width: Math.max(76, across - 44), height: 40, down: 50 };
  return { kind: "dot", across, width: 10, height: 10, down: 20 };
}

/** Each drawn branch's place, by its name. The start's name is null. */
function layOut(run, shape) {
  const place = (x, width, row) => ({
    left: x,
    right: x + width,
    row,
    y: TREE.top + 14 + row * shape.down + Math.max(0, shape.height / 2 - 14),
  });
  const places = new Map([[null, place(1, TREE.startWidth - 1, 0)]]);
  const lastOfDescent = run.rounds.findLastIndex((round) => round.branches.some((it) => it.is_in_descent));
  const columns = run.rounds.map((round, column) => {
    const x = TREE.startWidth + (column + 1) * shape.across - shape.width;
    // Beside their parents, so that few edges cross.
    const rowOfParent = (it) => places.get(it.ancestor)?.row ?? 0;
    const branches = round.branches.toSorted(
      (a, b) => b.is_in_descent - a.is_in_descent || rowOfParent(a) - rowOfParent(b),
    );
    // The top row stays free where the line of descent passes a round by.
    const firstRow = Number(column < lastOfDescent && !branches[0].is_in_descent);
    branches.forEach((it, at) => places.set(it.branch, place(x, shape.width, firstRow + at)));
    return { round, x, rest: round.size > branches.length && place(x, shape.width, firstRow + branches.length) };
  });
  return { places, columns };
}

/** An edge that passes other rounds runs between their rows, so that it seems to come from none of their branches. */
function edgePath(from, to, shape, isInDescent) {
  const curve = (x1, y1, x2, y2) => `C${(x1 + x2) / 2},${y1} ${(x1 + x2) / 2},${y2} ${x2},${y2}`;
  const [gap, start] = [shape.across - shape.width, `M${from.right},${from.y}`];
  if (isInDescent || Math.abs(to.left - from.right - gap) < 1) return start + curve(from.right, from.y, to.left, to.y);
  const lane = to.y + (from.y > to.y || to.row === 0 ? 1 : -1) * (shape.down / 2);
  // A second parent may be of the same round, or of a later one.
  if (to.left < from.right) {
    const bend = (x, y1, y2) => `C${x},${y1} ${x},${y2}`;
    return `${start}${bend(from.right + gap / 2, from.y, lane)} ${from.right},${lane}H${to.left}${bend(to.left - gap / 2, lane, to.y)} ${to.left},${to.y}`;
  }
  return `${start}${curve(from.right, from.y, from.right + gap, lane)}H${to.left - gap}${curve(to.left - gap, lane, to.left, to.y)}`;
}

function edgesInto(it, places, shape) {
  const to = places.get(it.branch);
  const edge = (kinds, from, isInDescent, tip) =>
    h(`path.edge.${kinds.filter(Boolean).join(".")}`, {
      d: edgePath(places.get(from), to, shape, isInDescent),
      "data-from": from ?? "start",
      "data-to": it.branch,
      "data-tip": tip,
    });
  const descent = it.is_in_descent && "descent";
  const through = it.between > 0 ? `, through ${counted(it.between, "branch", "branches")} not drawn` : "";
  const hasSecond = it.second_parent && places.has(it.second_parent);
  return [
    hasSecond &&
      edge(["second", descent], it.second_parent, false, `${it.branch} could read a solution of ${it.second_parent}`),
    edge(
      [descent, it.between > 0 && "indirect"],
      it.ancestor,
      it.is_in_descent,
      `${it.branch} descends from ${it.ancestor ?? "the start"}${through}`,
    ),
  ];
}

function branchNode(run, it, { left, right, y }, shape) {
  const isBest = run.last_gain?.branch === it.branch;
  const mark = isBest ? "★ the best" : it.has_led ? "led on" : it.is_cut ? "cut" : it.set_aside ? "set aside" : "";
  const origin = `from ${it.source ?? "the start"} at ${score(it.inherited_score)}${it.second_parent ? `, and ${it.second_parent}` : ""}`;
  const tip = [`Branch ${it.branch}: ${score(it.score)} ${mark}`, origin, labelText(it)].filter(Boolean).join("\n");
  const [top, weight] = [y - shape.height / 2, it.is_dropped ? "" : "strong"];
  const texts = {
    wide: () => [
      label("", left + 10, top + 18, it.branch),
      label("mark", left + 58, top + 18, mark),
      label(weight, right - 10, top + 18, score(it.score), "end"),
      label("small", left + 10, top + 35, clipped(labelText(it), Math.floor((shape.width - 20) / 6.2))),
    ],
    narrow: () => [
      label("", left + 7, top + 16, it.branch),
      label("mark", right - 6, top + 16, isBest ? "★" : "", "end"),
      label(weight, left + 7, top + 32, score(it.score)),
    ],
    dot: () => isBest && label("mark", left + 5, top - 4, "★", "middle"),
  };
  const kinds = [shape.kind === "dot" && "round", it.has_led && "led", it.is_in_descent && "descent"].filter(Boolean);
  const attributes = {
    href: branchUrl(run, it.branch),
    "data-tip": tip,
    "aria-label": tip,
    tabindex: shape.kind === "dot" ? -1 : null,
  };
  return h(
    `svg:a.node.${kinds.join(".")}`,
    attributes,
    h("rect", { x: left, y: top, width: shape.width, height: shape.height, rx: 6 }),
    texts[shape.kind](),
  );
}

/** Its heading, and a link to the branches that are not drawn. */
function roundFrame(run, { round, x, rest }, column, shape) {
  const [more, isDot] = [round.size - round.branches.length, shape.kind === "dot"];
  const [middle, anchor] = isDot ? [x + 5, "middle"] : [x, "start"];
  const stall = round.cause === "stagnation" && shape.kind === "wide" ? ", after a stall" : "";
  const hasRoom = (run.rounds.length - 1 - column) % Math.ceil(30 / shape.across) === 0;
  const attributes = {
    href: url("run", run.run, "branches", { page: round.page }),
    "data-tip": `${whole(more)} more in round ${round.number}`,
  };
  return [
    hasRoom && label("", middle, 14, isDot ? round.number : `Round ${round.number}${stall}`, anchor),
    rest && h("svg:a.more", attributes, label("", middle, rest.y + 4, isDot ? "+" : `${whole(more)} more`, anchor)),
  ];
}

function tree(run) {
  const [shape, branches] = [nodeShape(run), drawnBranches(run)];
  const { places, columns } = layOut(run, shape);
  const { y } = places.get(null);
  const start = h(
    "svg:a.node",
    { href: filesUrl(run, "start") },
    h("rect", { x: 1, y: y - 14, width: TREE.startWidth - 1, height: 28, rx: 6 }),
    label("", 9, y + 4, "start"),
    label(
      "strong",
      TREE.startWidth - 7,
      y + 4,
      run.from_empty && run.start.score == null ? "empty" : score(run.start.score),
      "end",
    ),
  );
  const lowest = extent([...places.values(), ...columns.map(({ rest }) => rest || { y })].map((place) => place.y))[1];
  const svg = h(
    "svg",
    {
      width: TREE.startWidth + columns.length * shape.across + 14,
      height: lowest + Math.max(16, shape.down / 2 + 2),
      role: "group",
      "aria-label": "The tree of branches",
    },
    branches.toSorted((a, b) => a.is_in_descent - b.is_in_descent).map((it) => edgesInto(it, places, shape)),
    columns.map((it, column) => roundFrame(run, it, column, shape)),
    shape.kind === "dot" && label("", 1, 14, "Round"),
    start,
    branches.map((it) => branchNode(run, it, places.get(it.branch), shape)),
  );
  const isWhole = branches.length === run.branch_count;
  return card(
    ["Branches ", shape.kind !== "dot" && quiet("· the best that each submitted")],
    link(
      url("run", run.run, "branches"),
      isWhole ? "what each cost" : `${whole(branches.length)} of ${whole(run.branch_count)} are drawn; see all`,
    ),
    h("div.scroll", svg),
    legend(
      run.descent_length > 0 && ["edge.descent", "the best's line of descent"],
      svg.querySelector(".second") && ["edge.second", "second parent"],
      svg.querySelector(".indirect") && ["edge.indirect", "through branches that are not drawn"],
    ),
  );
}

/** Says what the picture has no room for. */
function descentTable(run) {
  const line = drawnBranches(run).filter((it) => it.is_in_descent);
  const hasLabels = line.some(labelText);
  if (line.length === 0 || (!hasLabels && run.rounds.length <= MAX_BOXED_COLUMNS)) return null;
  const columns = [
    ["branch", (it) => branchLink(run, it.branch)],
    ["from", (it) => originOf(run, it)],
    ["#inherited", (it) => score(it.inherited_score)],
    ["#its best", (it) => score(it.score)],
    hasLabels && ["labels", labelList],
  ];
  const count =
    line.length < run.descent_length
      ? `${line.length} of its ${whole(run.descent_length)} branches`
      : counted(line.length, "branch", "branches");
  return card(
    ["The best's line of descent ", quiet(`· ${count}, newest first`)],
    null,
    h("div.tall", table(line.toReversed(), columns)),
  );
}
