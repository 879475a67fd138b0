// One table of all submissions. The page sorts and filters them itself, so that a report can too.

const submissionsUrl = (run, options = {}) => url("run", run.run, "submissions", options);

/** The values of the option `show`, each with its test of a submission. */
const SUBMISSION_KINDS = new Map([
  ["all", () => true],
  ["valid", ({ score }) => score != null],
  ["new best", ({ isNewBest }) => isNewBest],
  ["invalid", ({ score, thrownOutScore }) => score == null && thrownOutScore == null],
  ["thrown out", ({ thrownOutScore }) => thrownOutScore != null],
]);
const COMPARATORS = {
  "<=": (a, b) => a <= b,
  ">=": (a, b) => a >= b,
  "<": (a, b) => a < b,
  ">": (a, b) => a > b,
  "=": (a, b) => formatScore(a) === formatScore(b),
};
const collator = new Intl.Collator("en", { numeric: true });

/** Names the values of a row that `lists.rs` sends as an array. */
function submissionOf([branch, turn, score, heldOut, thrownOutScore, note, snapshot, metrics], number) {
  return { number, branch, turn, score, heldOut, thrownOutScore, note, snapshot, metrics, isNewBest: false };
}

async function readSubmissions(run) {
  // The start has a row too.
  const submissions = (await readList(run, "submissions", run.submissions + 1)).map(submissionOf);
  let best = null;
  for (const submission of submissions) {
    submission.isNewBest = merit(run, submission.score) > merit(run, best);
    if (submission.isNewBest) best = submission.score;
  }
  return submissions;
}

function numberColumn(name, value) {
  return { name, value, cell: (row) => value(row) != null && formatScore(value(row)), isNumber: true };
}

function scoreCell({ score, isNewBest, thrownOutScore }) {
  if (score != null) return h(isNewBest ? "strong.good" : "span", formatScore(score));
  return badge(thrownOutScore == null ? "invalid" : `${formatScore(thrownOutScore)}, thrown out`, "bad");
}

/** The table's columns. Each has a `name` for the URL and the filter, a `value` to sort and filter by, and a `cell`. */
function submissionColumns(run, submissions) {
  const branchCell = ({ branch }) => (branch ? branchLink(run, branch) : "the start");
  const turnCell = ({ branch, turn }) => branch && link(turnUrl(run, branch, turn), `turn ${turn}`);
  const fixedColumns = [
    numberColumn("number", (row) => row.number),
    { ...numberColumn("score", (row) => row.score), cell: scoreCell, isScore: true },
    run.has_held_out && { ...numberColumn("held-out", (row) => row.heldOut), isScore: true },
    { name: "branch", value: (row) => row.branch, cell: branchCell },
    { ...numberColumn("turn", (row) => row.turn), cell: turnCell },
    { name: "note", value: (row) => row.note, cell: (row) => h("div.note", row.note) },
  ].filter(Boolean);

  const metricNames = new Set();
  for (const { metrics } of submissions) {
    for (const name of Object.keys(metrics)) metricNames.add(name);
  }
  const metricColumn = (name) => {
    const isNameTaken = fixedColumns.some((column) => column.name === name);
    return numberColumn(isNameTaken ? `metric_${name}` : name, (row) => metricOf(row.metrics, name));
  };
  return [...fixedColumns, ...[...metricNames].sort().slice(0, PAGE_LENGTH).map(metricColumn)];
}

/**
 * The test of a row that one word of the filter stands for. The word is a comparison, such as `score>5` or
 * `branch=2.1`, or else a branch's name or text that the note must have.
 */
function wordFilter(word, columns) {
  const [, name, operator, wanted] = word.match(/^(.+?)(<=|>=|<|>|=)(.*)$/) ?? [];
  const column = columns.find((candidate) => candidate.name === name);
  if (!column) return (row) => row.note.toLowerCase().includes(word.toLowerCase()) || row.branch === word;
  if (!column.isNumber) {
    if (operator !== "=") throw new Error(`in \`${word}\`, only \`=\` can follow \`${name}\``);
    return (row) => column.value(row) === wanted;
  }
  if (wanted === "" || Number.isNaN(Number(wanted))) {
    throw new Error(`in \`${word}\`, a number must follow \`${operator}\``);
  }
  return (row) => column.value(row) != null && COMPARATORS[operator](column.value(row), Number(wanted));
}

/** Sorts rows by a column. Rows without a value come last in either direction, and equal rows stay oldest first. */
function sortedBy(rows, { value, isNumber }, isDescending) {
  const compare = isNumber ? (a, b) => a - b : collator.compare;
  const direction = isDescending ? -1 : 1;
  const withValue = rows.filter((row) => value(row) != null).sort((a, b) => direction * compare(value(a), value(b)));
  return withValue.concat(rows.filter((row) => value(row) == null));
}

function submissionTable(run, rows, columns) {
  const { sort, order, filter = "" } = currentRoute().options;
  const words = filter
    .replace(/\s*(<=|>=|<|>|=)\s*/g, "$1")
    .split(/\s+/)
    .filter(Boolean);
  const tests = words.map((word) => wordFilter(word, columns));
  const matches = rows.filter((row) => tests.every((test) => test(row)));
  if (matches.length === 0) return h("p.quiet", "No submission matches.");

  const sortColumn = columns.find(({ name }) => name === sort) ?? columns.find(({ isScore }) => isScore);
  const defaultOrder = (column) => (column.isScore && run.goal === "maximize" ? "descending" : "ascending");
  const isDescending = (order ?? defaultOrder(sortColumn)) === "descending";
  const currentOrder = isDescending ? "descending" : "ascending";
  const oppositeOrder = isDescending ? "ascending" : "descending";
  const tableColumns = columns.map((column) => {
    const isSorted = column === sortColumn;
    const href = withOptions({ sort: column.name, order: isSorted ? oppositeOrder : defaultOrder(column), page: null });
    const content = h("a", { href, "data-key": "sort" }, column.name);
    return [{ isNumber: column.isNumber, sort: isSorted && currentOrder, content }, column.cell];
  });
  if (!run.is_environment) tableColumns.push(["files", (row) => link(filesUrl(run, row.snapshot), "files")]);
  const caption = h("span.quiet", h("span", counted(matches.length, "row")), " · a green score was a new best");
  return [
    h("div.row.apart", caption, pager(matches.length)),
    table(pageOf(sortedBy(matches, sortColumn, isDescending)), tableColumns, (row) => row.number),
  ];
}

function filterField() {
  const oninput = (event) => {
    // The entry of the history is replaced, so that Back does not step through each letter.
    history.replaceState(history.state, "", withOptions({ filter: event.target.value || null, page: null }));
    draw();
  };
  const input = h("input", {
    type: "search",
    value: currentRoute().options.filter ?? "",
    spellcheck: "false",
    oninput,
  });
  return h(
    "div.row",
    h("label.row", "Filter", input),
    quiet("words of the note, and tests such as score>5 or branch=1.2"),
  );
}

async function submissionsView(run) {
  const submissions = await readSubmissions(run);
  const columns = submissionColumns(run, submissions);
  const askedKind = currentRoute().options.show;
  const kind = SUBMISSION_KINDS.has(askedKind) ? askedKind : "all";
  const offeredKinds = [...SUBMISSION_KINDS]
    .filter(([name, test]) => name === kind || submissions.some(test))
    .map(([name]) => name);
  return card(
    [counted(run.submissions, "submission"), quiet(" and the start")],
    optionLinks("show", offeredKinds, kind, { page: null }),
    filterField(),
    await orNotice(() => submissionTable(run, submissions.filter(SUBMISSION_KINDS.get(kind)), columns)),
  );
}
