// The graph of branches: a column for each round, with the best's line of descent along the top.

const TREE = { width: 1142, startWidth: 110, top: 28 };
const MAX_WIDE_COLUMNS = 4;
const MAX_BOXED_COLUMNS = 10;

/** The branches that the graph shows. For a large run, the server chooses a part of them. */
const drawnBranches = (run) => run.rounds.flatMap((round) => round.branches);

/** The shape of a branch's node. The more rounds there are, the smaller it is, so that all fit the page's width. */
function nodeShape(run) {
  const columnWidth = Math.min(320, (TREE.width - TREE.startWidth) / Math.max(1, run.rounds.length));
  if (run.rounds.length <= MAX_WIDE_COLUMNS) {
    const height = drawnBranches(run).some(labelText) ? 44 : 28;
    return { kind: "wide", columnWidth, width: columnWidth - 56, height, rowHeight: height + 10 };
  }
  if (run.rounds.length <= MAX_BOXED_COLUMNS) {
    return { kind: "narrow", columnWidth, width: Math.max(76, columnWidth - 44), height: 40, rowHeight: 50 };
  }
  return { kind: "dot", columnWidth, width: 10, height: 10, rowHeight: 20 };
}

/**
 * Returns the `positions` of the nodes by their branches' names, where the start's name is null, and the `columns`.
 * A column has a `morePosition` if some branches of its round are not drawn.
 */
function layOut(run, shape) {
  const position = (left, width, row) => {
    const y = TREE.top + 14 + row * shape.rowHeight + Math.max(0, shape.height / 2 - 14);
    return { left, right: left + width, row, y };
  };
  const positions = new Map([[null, position(1, TREE.startWidth - 1, 0)]]);
  const rowOfParent = (branch) => positions.get(branch.ancestor)?.row ?? 0;
  const lastOfDescent = run.rounds.findLastIndex((round) => round.branches.some((branch) => branch.is_in_descent));
  const columns = run.rounds.map((round, column) => {
    const x = TREE.startWidth + (column + 1) * shape.columnWidth - shape.width;
    // Branches are in the order of their parents, so that few edges cross.
    const branches = round.branches.toSorted(
      (a, b) => b.is_in_descent - a.is_in_descent || rowOfParent(a) - rowOfParent(b),
    );
    // The top row stays free where the line of descent skips a round.
    const firstRow = column < lastOfDescent && !branches[0].is_in_descent ? 1 : 0;
    branches.forEach(({ branch }, index) => positions.set(branch, position(x, shape.width, firstRow + index)));
    const morePosition = round.size > branches.length ? position(x, shape.width, firstRow + branches.length) : null;
    return { round, x, morePosition };
  });
  return { positions, columns };
}

/** An edge that skips rounds runs in a lane between their rows, so that it does not seem to touch their branches. */
function edgePath(from, to, shape, isInDescent) {
  const curve = (x1, y1, x2, y2) => `C${(x1 + x2) / 2},${y1} ${(x1 + x2) / 2},${y2} ${x2},${y2}`;
  const gap = shape.columnWidth - shape.width;
  const start = `M${from.right},${from.y}`;
  const isToNextColumn = Math.abs(to.left - from.right - gap) < 1;
  if (isInDescent || isToNextColumn) return start + curve(from.right, from.y, to.left, to.y);

  const lane = to.y + (from.y > to.y || to.row === 0 ? 1 : -1) * (shape.rowHeight / 2);
  // A second parent may be of the same round, or of a later one. Its edge then runs backwards.
  if (to.left < from.right) {
    const uTurn = (turnX, y1, y2, endX) => `C${turnX},${y1} ${turnX},${y2} ${endX},${y2}`;
    const intoLane = uTurn(from.right + gap / 2, from.y, lane, from.right);
    const outOfLane = uTurn(to.left - gap / 2, lane, to.y, to.left);
    return `${start}${intoLane}H${to.left}${outOfLane}`;
  }
  const intoLane = curve(from.right, from.y, from.right + gap, lane);
  const outOfLane = curve(to.left - gap, lane, to.left, to.y);
  return `${start}${intoLane}H${to.left - gap}${outOfLane}`;
}

/** The edges to a branch from its nearest drawn ancestor, and from its second parent if that is drawn. */
function edgesInto(branch, positions, shape) {
  const name = branch.branch;
  const edge = (classes, from, isInDescent, tip) => {
    const d = edgePath(positions.get(from), positions.get(name), shape, isInDescent);
    const attributes = { d, "data-from": from ?? "start", "data-to": name, "data-tip": tip };
    return h(`path.edge.${classes.filter(Boolean).join(".")}`, attributes);
  };
  const descentClass = branch.is_in_descent && "descent";
  const edges = [];
  if (branch.second_parent && positions.has(branch.second_parent)) {
    const tip = `${name} could read a solution of ${branch.second_parent}`;
    edges.push(edge(["second", descentClass], branch.second_parent, false, tip));
  }
  const isIndirect = branch.between > 0;
  const through = isIndirect ? `, through ${counted(branch.between, "branch", "branches")} not drawn` : "";
  const tip = `${name} descends from ${branch.ancestor ?? "the start"}${through}`;
  edges.push(edge([descentClass, isIndirect && "indirect"], branch.ancestor, branch.is_in_descent, tip));
  return edges;
}

/** What became of a branch, in a few words. */
function nodeStatus(run, branch) {
  if (hasFoundBest(run, branch)) return "★ the best";
  if (branch.has_led) return "led on";
  if (branch.is_cut) return "cut";
  if (branch.set_aside) return "set aside";
  return "";
}

/** As much text on a branch as its node has room for. */
function nodeTexts(run, branch, { left, right }, top, shape) {
  const isBest = hasFoundBest(run, branch);
  const scoreClass = branch.is_dropped ? "" : "strong";
  if (shape.kind === "wide") {
    return [
      svgText("", left + 10, top + 18, branch.branch),
      svgText("mark", left + 58, top + 18, nodeStatus(run, branch)),
      svgText(scoreClass, right - 10, top + 18, formatScore(branch.score), "end"),
      svgText("small", left + 10, top + 35, clipped(labelText(branch), Math.floor((shape.width - 20) / 6.2))),
    ];
  }
  if (shape.kind === "narrow") {
    return [
      svgText("", left + 7, top + 16, branch.branch),
      svgText("mark", right - 6, top + 16, isBest ? "★" : "", "end"),
      svgText(scoreClass, left + 7, top + 32, formatScore(branch.score)),
    ];
  }
  return isBest && svgText("mark", left + 5, top - 4, "★", "middle");
}

function branchNode(run, branch, position, shape) {
  const headline = `Branch ${branch.branch}: ${formatScore(branch.score)} ${nodeStatus(run, branch)}`;
  const secondParent = branch.second_parent ? `, and ${branch.second_parent}` : "";
  const origin = `from ${branch.source ?? "the start"} at ${formatScore(branch.inherited_score)}${secondParent}`;
  const tip = [headline, origin, labelText(branch)].filter(Boolean).join("\n");
  const isDot = shape.kind === "dot";
  const classes = [isDot && "round", branch.has_led && "led", branch.is_in_descent && "descent"].filter(Boolean);
  const top = position.y - shape.height / 2;
  return h(
    `svg:a.node.${classes.join(".")}`,
    { href: branchUrl(run, branch.branch), "data-tip": tip, "aria-label": tip, tabindex: isDot ? -1 : null },
    h("rect", { x: position.left, y: top, width: shape.width, height: shape.height, rx: 6 }),
    nodeTexts(run, branch, position, top, shape),
  );
}

function startNode(run, y) {
  const score = run.from_empty && run.start.score == null ? "empty" : formatScore(run.start.score);
  return h(
    "svg:a.node",
    { href: filesUrl(run, "start") },
    h("rect", { x: 1, y: y - 14, width: TREE.startWidth - 1, height: 28, rx: 6 }),
    svgText("", 9, y + 4, "start"),
    svgText("strong", TREE.startWidth - 7, y + 4, score, "end"),
  );
}

/** A round's heading, and a link to those of its branches that are not drawn. */
function roundFrame(run, { round, x, morePosition }, columnIndex, shape) {
  const isDot = shape.kind === "dot";
  const text = (y, content) => (isDot ? svgText("", x + 5, y, content, "middle") : svgText("", x, y, content));
  const stall = round.cause === "stagnation" && shape.kind === "wide" ? ", after a stall" : "";
  // Of narrow columns, only some have a heading. The last column always has one.
  const hasHeading = (run.rounds.length - 1 - columnIndex) % Math.ceil(30 / shape.columnWidth) === 0;
  const more = `${formatInteger(round.size - round.branches.length)} more`;
  const attributes = {
    href: url("run", run.run, "branches", { page: round.page }),
    "data-tip": `${more} in round ${round.number}`,
  };
  return [
    hasHeading && text(14, isDot ? round.number : `Round ${round.number}${stall}`),
    morePosition && h("svg:a.more", attributes, text(morePosition.y + 4, isDot ? "+" : more)),
  ];
}

function branchTree(run) {
  const shape = nodeShape(run);
  const branches = drawnBranches(run);
  const { positions, columns } = layOut(run, shape);
  const allPositions = [...positions.values(), ...columns.map(({ morePosition }) => morePosition).filter(Boolean)];
  const [, lowestY] = extent(allPositions.map(({ y }) => y));
  const width = TREE.startWidth + columns.length * shape.columnWidth + 14;
  const height = lowestY + Math.max(16, shape.rowHeight / 2 + 2);
  // The line of descent is drawn last, so that it lies above the other edges.
  const descentLast = branches.toSorted((a, b) => a.is_in_descent - b.is_in_descent);
  const svg = h(
    "svg",
    { width, height, role: "group", "aria-label": "The tree of branches" },
    descentLast.map((branch) => edgesInto(branch, positions, shape)),
    columns.map((column, index) => roundFrame(run, column, index, shape)),
    shape.kind === "dot" && svgText("", 1, 14, "Round"),
    startNode(run, positions.get(null).y),
    branches.map((branch) => branchNode(run, branch, positions.get(branch.branch), shape)),
  );
  const linkText =
    branches.length === run.branch_count
      ? "what each cost"
      : `${formatInteger(branches.length)} of ${formatInteger(run.branch_count)} are drawn; see all`;
  return card(
    ["Branches ", shape.kind !== "dot" && quiet("· the best that each submitted")],
    link(url("run", run.run, "branches"), linkText),
    h("div.scroll", svg),
    legend(
      run.descent_length > 0 && ["edge.descent", "the best's line of descent"],
      svg.querySelector(".second") && ["edge.second", "second parent"],
      svg.querySelector(".indirect") && ["edge.indirect", "through branches that are not drawn"],
    ),
  );
}

/** The best's line of descent as a table, where the graph has no room for its labels or its scores. */
function descentTable(run) {
  const descent = drawnBranches(run).filter((branch) => branch.is_in_descent);
  const hasLabels = descent.some(labelText);
  if (descent.length === 0 || (!hasLabels && run.rounds.length <= MAX_BOXED_COLUMNS)) return null;
  const columns = [...branchOriginColumns(run), ...BRANCH_SCORE_COLUMNS, hasLabels && ["labels", labelList]];
  const count =
    descent.length < run.descent_length
      ? `${descent.length} of its ${formatInteger(run.descent_length)} branches`
      : counted(descent.length, "branch", "branches");
  const title = ["The best's line of descent ", quiet(`· ${count}, newest first`)];
  return card(title, null, h("div.tall", table(descent.toReversed(), columns)));
}
