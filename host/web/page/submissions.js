// One table of all submissions. The page sorts and filters them itself, so that a report can too.

const submissionsUrl = (run, options = {}) => url("run", run.run, "submissions", options);

const SUBMISSION_KINDS = new Map([
  ["all", () => true],
  ["valid", (it) => it.score != null],
  ["new best", (it) => it.isNewBest],
  ["invalid", (it) => it.score == null && it.thrownOutScore == null],
  ["thrown out", (it) => it.thrownOutScore != null],
]);
const COMPARATORS = {
  "<=": (a, b) => a <= b,
  ">=": (a, b) => a >= b,
  "<": (a, b) => a < b,
  ">": (a, b) => a > b,
  "=": (a, b) => score(a) === score(b),
};
const collator = new Intl.Collator("en", { numeric: true });

function submissionOf([branch, turn, value, heldOut, thrownOutScore, note, snapshot, metrics], number) {
  return { number, branch, turn, score: value, heldOut, thrownOutScore, note, snapshot, metrics, isNewBest: false };
}

async function readSubmissions(run) {
  // The start has a row too.
  const all = (await readList(run, "submissions", run.submissions + 1)).map(submissionOf);
  let best = null;
  for (const it of all) {
    it.isNewBest = merit(run, it.score) > merit(run, best);
    if (it.isNewBest) best = it.score;
  }
  return all;
}

/** Each has the `name` by which it is sorted and filtered, a `value` for that, and a `cell`. */
function submissionColumns(run, all) {
  const numbers = (name, value, cell = (it) => value(it) != null && score(value(it))) => ({
    name,
    value,
    cell,
    isNumber: true,
  });
  const scoreCell = (it) => {
    if (it.score != null) return h(it.isNewBest ? "strong.good" : "span", score(it.score));
    return badge(it.thrownOutScore == null ? "invalid" : `${score(it.thrownOutScore)}, thrown out`, "bad");
  };
  const metrics = new Set();
  for (const it of all) Object.keys(it.metrics).forEach((name) => metrics.add(name));
  const own = [
    numbers("number", (it) => it.number),
    { ...numbers("score", (it) => it.score, scoreCell), isScore: true },
    run.has_held_out && { ...numbers("held-out", (it) => it.heldOut), isScore: true },
    { name: "branch", value: (it) => it.branch, cell: (it) => (it.branch ? branchLink(run, it.branch) : "the start") },
    numbers(
      "turn",
      (it) => it.turn,
      (it) => it.branch && link(turnUrl(run, it.branch, it.turn), `turn ${it.turn}`),
    ),
    { name: "note", value: (it) => it.note, cell: (it) => h("div.note", it.note) },
  ].filter(Boolean);
  const ofMetric = (name) =>
    numbers(own.some((column) => column.name === name) ? `metric_${name}` : name, (it) => metricOf(it.metrics, name));
  return [...own, ...[...metrics].sort().slice(0, PAGE_LENGTH).map(ofMetric)];
}

/** A word is a test of a column, such as `score>5` or `branch=2.1`, or else text that the note must have. */
function wordFilter(word, columns) {
  const [, name, sign, wanted] = word.match(/^(.+?)(<=|>=|<|>|=)(.*)$/) ?? [];
  const column = columns.find((it) => it.name === name);
  if (!column) return (it) => it.note.toLowerCase().includes(word.toLowerCase()) || it.branch === word;
  if (!column.isNumber && sign === "=") return (it) => column.value(it) === wanted;
  if (!column.isNumber) throw new Error(`in \`${word}\`, only \`=\` can follow \`${name}\``);
  if (wanted === "" || Number.isNaN(Number(wanted)))
    throw new Error(`in \`${word}\`, a number must follow \`${sign}\``);
  return (it) => column.value(it) != null && COMPARATORS[sign](column.value(it), Number(wanted));
}

/** Rows without a value come last in either direction. Equal ones stay oldest first. */
function sortedBy(rows, { value, isNumber }, isDescending) {
  const compare = isNumber ? (a, b) => a - b : collator.compare;
  const known = rows
    .filter((it) => value(it) != null)
    .sort((a, b) => (isDescending ? -1 : 1) * compare(value(a), value(b)));
  return known.concat(rows.filter((it) => value(it) == null));
}

function submissionTable(run, rows, columns) {
  const { sort, order, filter = "" } = here().options;
  const words = filter
    .replace(/\s*(<=|>=|<|>|=)\s*/g, "$1")
    .split(/\s+/)
    .filter(Boolean);
  const tests = words.map((word) => wordFilter(word, columns));
  const matches = rows.filter((it) => tests.every((test) => test(it)));
  if (matches.length === 0) return h("p.quiet", "No submission matches.");

  const chosen = columns.find(({ name }) => name === sort) ?? columns.find(({ isScore }) => isScore);
  const firstOrder = (column) => (column.isScore && run.goal === "maximize" ? "descending" : "ascending");
  const isDescending = (order ?? firstOrder(chosen)) === "descending";
  const heading = (column) => {
    const [current, opposite] = isDescending ? ["descending", "ascending"] : ["ascending", "descending"];
    const href = withOptions({
      sort: column.name,
      order: column === chosen ? opposite : firstOrder(column),
      page: null,
    });
    return {
      isNumber: column.isNumber,
      sort: column === chosen && current,
      content: h("a", { href, "data-key": "sort" }, column.name),
    };
  };
  const files = !run.is_environment && ["files", (it) => link(filesUrl(run, it.snapshot), "files")];
  return [
    h(
      "div.row.apart",
      h("span.quiet", h("span", counted(matches.length, "row")), " · a green score was a new best"),
      pager(matches.length),
    ),
    table(
      pageOf(sortedBy(matches, chosen, isDescending)),
      [...columns.map((column) => [heading(column), column.cell]), files],
      (it) => it.number,
    ),
  ];
}

async function submissionsView(run) {
  const all = await readSubmissions(run);
  const columns = submissionColumns(run, all);
  const kind = SUBMISSION_KINDS.has(here().options.show) ? here().options.show : "all";
  const kinds = [...SUBMISSION_KINDS].filter(([name, test]) => name === kind || all.some(test)).map(([name]) => name);
  const oninput = (event) => {
    // Back should not step through each letter.
    history.replaceState(history.state, "", withOptions({ filter: event.target.value || null, page: null }));
    draw();
  };
  const input = h("input", { type: "search", value: here().options.filter ?? "", spellcheck: "false", oninput });
  return card(
    [counted(run.submissions, "submission"), quiet(" and the start")],
    choices("show", kinds, kind, { page: null }),
    h("div.row", h("label.row", "Filter", input), quiet("words of the note, and tests such as score>5 or branch=1.2")),
    await orProblem(() => submissionTable(run, all.filter(SUBMISSION_KINDS.get(kind)), columns)),
  );
}
