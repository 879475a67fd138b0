// Shows source text, and the difference between two texts.

const KEYWORDS = `and as auto bool break case catch char class const constexpr continue def do double elif else enum
  except False false finally float fn for from if import in inline int is lambda let long namespace None not null or
  pass raise return static struct switch template True true try typedef unsigned using void while with yield`
  .split(/\s+/)
  .join("|");
/** Matches a token. It has one group for each of `TOKEN_CLASSES`. */
const tokenPattern = (comment) =>
  new RegExp(`(${comment})|("(?:\\\\.|[^"\\\\])*"|'(?:\\\\.|[^'\\\\])*')|\\b(\\d[\\w.]*)|\\b(${KEYWORDS})\\b`, "g");
/** Each is a pattern for a file's name, and the pattern for the tokens of such a file. */
const SYNTAXES = [
  [/\.(py|sh|toml|rb|ya?ml|json)$/, tokenPattern("#.*")],
  [/\.(c|cc|cpp|cxx|h|hpp|rs|js)$/, tokenPattern("//.*|/\\*.*?(?:\\*/|$)")],
];
const TOKEN_CLASSES = ["comment", "string", "literal", "keyword"];
const MAX_COLOURED_LINE = 1000;
const MAX_SHOWN_LINES = 5000;
const MAX_EDITS = 2000;
const CONTEXT_LINES = 3;

/** The lines of a text. Each keeps its line end, so that a diff notices a change of line ends. */
const linesOf = (text) => text.match(/[^\n]*\n|[^\n]+/g) ?? [];
const withoutEnd = (line) => line.replace(/\r?\n$/, "");

/** The parts of a line that get a colour, each as `{start, end, kind}`. */
function tokensOf(line, path) {
  if (line.length > MAX_COLOURED_LINE) return [];
  const pattern = SYNTAXES.find(([fileName]) => fileName.test(path))?.[1];
  if (!pattern) return [];
  return [...line.matchAll(pattern)].map((match) => ({
    start: match.index,
    end: match.index + match[0].length,
    kind: TOKEN_CLASSES[match.slice(1).findIndex(Boolean)],
  }));
}

/** A line of the file at `path`, with its syntax in colour. `marked` is a range of the line to highlight. */
function coloured(line, path, marked = [0, 0]) {
  const tokens = tokensOf(line, path);
  const tokenBounds = tokens.flatMap(({ start, end }) => [start, end]);
  const cuts = [...new Set([0, line.length, ...marked, ...tokenBounds])].sort((a, b) => a - b);
  return cuts.slice(1).map((end, index) => {
    const start = cuts[index];
    const kind = tokens.find((token) => token.start <= start && end <= token.end)?.kind;
    const text = line.slice(start, end);
    const piece = kind ? h(`span.${kind}`, text) : text;
    return start >= marked[0] && end <= marked[1] ? h("mark", piece) : piece;
  });
}

/** A box of code. Each row is a function that makes its element, so that a row past the limit costs nothing. */
function codeBlock(title, rows, remarks = []) {
  const hiddenCount = rows.length - MAX_SHOWN_LINES;
  const shownRows = rows.slice(0, MAX_SHOWN_LINES).map((makeRow) => makeRow());
  const gap = hiddenCount > 0 && h("div.gap", `${counted(hiddenCount, "more line")} not shown`);
  return h("div.code", title && h("div.title", title), remarks, shownRows, gap);
}

/** A whole text, with line numbers. */
function listing(title, path, text) {
  const row = (line, number) => h("div.line", h("i", number), h("span", coloured(withoutEnd(line), path)));
  const rows = linesOf(text).map((line, index) => () => row(line, index + 1));
  return codeBlock(title, rows);
}

/**
 * The shortest way from the lines `a` to the lines `b`, by Myers's algorithm. Returns each line as `{text, before,
 * after}`, with its numbers in `a` and `b`. A removed line has no `after`, and an added line has no `before`.
 */
function editScript(a, b) {
  const fronts = searchFronts(a, b);
  if (!fronts) {
    const removed = a.map((text, index) => ({ text, before: index + 1 }));
    const added = b.map((text, index) => ({ text, after: index + 1 }));
    return [...removed, ...added];
  }
  const script = [];
  let x = a.length;
  let y = b.length;
  for (let edits = fronts.length - 1; edits >= 0; edits--) {
    const { isAddition, xAfterEdit } = lastEdit(fronts[edits - 1], edits, x - y);
    while (x > xAfterEdit) script.push({ text: a[x - 1], before: x--, after: y-- });
    if (edits > 0) script.push(isAddition ? { text: b[y - 1], after: y-- } : { text: a[x - 1], before: x-- });
  }
  return script.reverse();
}

/**
 * The forward search of Myers's algorithm, or null if it takes more than `MAX_EDITS`. A path that has passed x lines of
 * `a` and y of `b` is on the diagonal k = x - y. `fronts[edits][k + edits]` is the largest x that `edits` reach on k.
 */
function searchFronts(a, b) {
  const fronts = [];
  for (let edits = 0; edits <= MAX_EDITS; edits++) {
    const front = new Int32Array(2 * edits + 1);
    fronts.push(front);
    for (let k = -edits; k <= edits; k += 2) {
      let x = lastEdit(fronts[edits - 1], edits, k).xAfterEdit;
      while (x < a.length && x - k < b.length && a[x] === b[x - k]) x++;
      front[k + edits] = x;
      if (x >= a.length && x - k >= b.length) return fronts;
    }
  }
  return null;
}

/** How the best path with so many `edits` gets onto the diagonal k: by adding a line or by removing one, and where. */
function lastEdit(previousFront, edits, k) {
  if (edits === 0) return { isAddition: false, xAfterEdit: 0 };
  const isAddition = k === -edits || (k !== edits && previousFront[k + edits - 2] < previousFront[k + edits]);
  return { isAddition, xAfterEdit: isAddition ? previousFront[k + edits] : previousFront[k + edits - 2] + 1 };
}

const isChanged = (line) => !(line.before && line.after);

/** Where as many lines are added as removed, marks the words that differ in each pair of lines. */
function markChangedWords(script) {
  let start = 0;
  while (start < script.length) {
    let end = start;
    while (end < script.length && isChanged(script[end])) end++;
    const changed = script.slice(start, end);
    const removed = changed.filter((line) => line.before);
    const added = changed.filter((line) => line.after);
    if (removed.length === added.length) removed.forEach((line, index) => markPair(line, added[index]));
    start = end + 1;
  }
}

/** Sets `marked` on two lines to the range between the words that they share at their start and at their end. */
function markPair(removed, added) {
  const wordsOf = (line) => withoutEnd(line.text).match(/[\w.]+|[^]/gu) ?? [];
  const words = wordsOf(removed);
  const { head, tail } = commonEnds(words, wordsOf(added));
  if (head + tail === 0) return;
  const headLength = words.slice(0, head).join("").length;
  const tailLength = words.slice(words.length - tail).join("").length;
  for (const line of [removed, added]) line.marked = [headLength, withoutEnd(line.text).length - tailLength];
}

/** A note on a line's end, unless that is a plain newline. */
function lineEndNote(text) {
  if (!text.endsWith("\n")) return h("small", "no newline at the end");
  return text.endsWith("\r\n") && h("small", "CRLF");
}

function diffRow(line, path) {
  const row = (tag, sign) =>
    h(
      tag,
      h("i", line.before),
      h("i", line.after),
      h("b", sign),
      h("span", coloured(withoutEnd(line.text), path, line.marked)),
      isChanged(line) && lineEndNote(line.text),
    );
  if (!line.before) return row("div.line.added", "+");
  if (!line.after) return row("div.line.removed", "−");
  return row("div.line", "");
}

/** The changed lines of a text, with a few lines around each. */
function textDiff(title, path, before, after, remarks = []) {
  const script = editScript(linesOf(before), linesOf(after));
  markChangedWords(script);
  const rows = [];
  const addGap = (count) => {
    if (count > 0) rows.push(() => h("div.gap", `⋯ ${counted(count, "unchanged line")}`));
  };
  let hiddenCount = 0;
  for (const [index, line] of script.entries()) {
    const isNearChange = script.slice(Math.max(0, index - CONTEXT_LINES), index + CONTEXT_LINES + 1).some(isChanged);
    if (isNearChange) {
      addGap(hiddenCount);
      hiddenCount = 0;
      rows.push(() => diffRow(line, path));
    } else {
      hiddenCount++;
    }
  }
  addGap(hiddenCount);
  const addedCount = script.filter((line) => !line.before).length;
  const removedCount = script.filter((line) => !line.after).length;
  const heading = title && [title, "  ", h("span.good", `+${addedCount}`), " ", h("span.bad", `−${removedCount}`)];
  return codeBlock(heading, rows, remarks);
}
