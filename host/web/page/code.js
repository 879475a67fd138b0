// Shows source text, and the difference between two texts.

const KEYWORDS =
  `and as auto bool break case catch char class const constexpr continue def do double elif else enum except False false
  finally float fn for from if import in inline int is lambda let long namespace None not null or pass raise return static struct switch
  template True true try typedef unsigned using void while with yield`
    .split(/\s+/)
    .join("|");
const tokenPattern = (comment) =>
  new RegExp(`(${comment})|("(?:\\\\.|[^"\\\\])*"|'(?:\\\\.|[^'\\\\])*')|\\b(\\d[\\w.]*)|\\b(${KEYWORDS})\\b`, "g");
const SYNTAXES = [
  [/\.(py|sh|toml|rb|ya?ml|json)$/, tokenPattern("#.*")],
  [/\.(c|cc|cpp|cxx|h|hpp|rs|js)$/, tokenPattern("//.*|/\\*.*?(?:\\*/|$)")],
];
const TOKEN_CLASSES = ["comment", "string", "literal", "keyword"];
const MAX_COLOURED_LINE = 1000;
const MAX_SHOWN_LINES = 5000;
const MAX_EDITS = 2000;
const CONTEXT_LINES = 3;

/** Each keeps its line end, so that a diff notices a change to that. */
const linesOf = (text) => text.match(/[^\n]*\n|[^\n]+/g) ?? [];
const withoutEnd = (line) => line.replace(/\r?\n$/, "");

/** `marked` is a range of the line that is highlighted. */
function coloured(line, path, marked = [0, 0]) {
  const pattern = line.length <= MAX_COLOURED_LINE && SYNTAXES.find(([name]) => name.test(path))?.[1];
  const spans = [...(pattern ? line.matchAll(pattern) : [])].map((match) => ({
    start: match.index,
    end: match.index + match[0].length,
    kind: TOKEN_CLASSES[match.slice(1).findIndex(Boolean)],
  }));
  const cuts = [...new Set([0, line.length, ...marked, ...spans.flatMap(({ start, end }) => [start, end])])].sort(
    (a, b) => a - b,
  );
  return cuts.slice(1).map((end, at) => {
    const [start, kind] = [cuts[at], spans.find((span) => span.start <= cuts[at] && end <= span.end)?.kind];
    const text = line.slice(start, end);
    const piece = kind ? h(`span.${kind}`, text) : text;
    return start >= marked[0] && end <= marked[1] ? h("mark", piece) : piece;
  });
}

function codeBlock(title, rows, remarks = []) {
  const more = rows.length - MAX_SHOWN_LINES;
  const shown = rows.slice(0, MAX_SHOWN_LINES).map((draw) => draw());
  return h(
    "div.code",
    title && h("div.title", title),
    remarks,
    shown,
    more > 0 && h("div.gap", `${counted(more, "more line")} not shown`),
  );
}

function listing(title, path, text) {
  return codeBlock(
    title,
    linesOf(text).map((line, at) => () => h("div.line", h("i", at + 1), h("span", coloured(withoutEnd(line), path)))),
  );
}

/** Myers's algorithm. Gives each line with its numbers `before` and `after`, of which a changed line has one. */
function editScript(a, b) {
  const fronts = [];
  const comesFromAbove = (last, edits, k) => k === -edits || (k !== edits && last[k + edits - 2] < last[k + edits]);
  for (let edits = 0, isThere = false; !isThere; edits++) {
    if (edits > MAX_EDITS) {
      return [...a.map((text, at) => ({ text, before: at + 1 })), ...b.map((text, at) => ({ text, after: at + 1 }))];
    }
    const [last, front] = [fronts.at(-1), new Int32Array(2 * edits + 1)];
    for (let k = -edits; k <= edits && !isThere; k += 2) {
      let x = edits === 0 ? 0 : comesFromAbove(last, edits, k) ? last[k + edits] : last[k + edits - 2] + 1;
      while (x < a.length && x - k < b.length && a[x] === b[x - k]) x++;
      front[k + edits] = x;
      isThere = x >= a.length && x - k >= b.length;
    }
    fronts.push(front);
  }
  const script = [];
  for (let edits = fronts.length - 1, x = a.length, y = b.length; edits >= 0; edits--) {
    const [last, k] = [fronts[edits - 1], x - y];
    const isAddition = edits > 0 && comesFromAbove(last, edits, k);
    const sameFrom = edits === 0 ? 0 : isAddition ? last[k + edits] : last[k + edits - 2] + 1;
    while (x > sameFrom) script.push({ text: a[x - 1], before: x--, after: y-- });
    if (edits > 0) script.push(isAddition ? { text: b[y - 1], after: y-- } : { text: a[x - 1], before: x-- });
  }
  return script.reverse();
}

/** Where as many lines are added as removed, marks the words that differ in each pair. */
function markChangedWords(script) {
  for (let start = 0, end = 0; start < script.length; start = Math.max(end, start + 1)) {
    for (end = start; end < script.length && !(script[end].before && script[end].after);) end++;
    const [removed, added] = ["before", "after"].map((side) => script.slice(start, end).filter((line) => line[side]));
    if (removed.length !== added.length) continue;
    removed.forEach((old, at) => {
      const pair = [old, added[at]];
      const [a, b] = pair.map((line) => withoutEnd(line.text).match(/[\w.]+|[^]/gu) ?? []);
      let [head, tail] = [0, 0];
      while (head < Math.min(a.length, b.length) && a[head] === b[head]) head++;
      while (head + tail < Math.min(a.length, b.length) && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
      const [from, fromEnd] = [a.slice(0, head), a.slice(a.length - tail)].map((words) => words.join("").length);
      if (head + tail > 0) pair.forEach((line) => (line.marked = [from, withoutEnd(line.text).length - fromEnd]));
    });
  }
}

/** Names a line's end if it is not the usual one. */
function lineEnd(line) {
  if (!line.endsWith("\n")) return h("small", "no newline at the end");
  return line.endsWith("\r\n") && h("small", "CRLF");
}

function textDiff(title, path, before, after, remarks = []) {
  const script = editScript(linesOf(before), linesOf(after));
  const isChanged = (line) => !(line.before && line.after);
  markChangedWords(script);
  const rows = [];
  let hidden = 0;
  const closeGap = (count) => count > 0 && rows.push(() => h("div.gap", `⋯ ${counted(count, "unchanged line")}`));
  script.forEach((line, at) => {
    if (!script.slice(Math.max(0, at - CONTEXT_LINES), at + CONTEXT_LINES + 1).some(isChanged)) return hidden++;
    closeGap(hidden);
    hidden = 0;
    const [kind, sign] = !line.before ? ["added", "+"] : !line.after ? ["removed", "−"] : ["", ""];
    const text = () => [
      h("span", coloured(withoutEnd(line.text), path, line.marked)),
      isChanged(line) && lineEnd(line.text),
    ];
    rows.push(() => h(`div.line.${kind}`, h("i", line.before), h("i", line.after), h("b", sign), text()));
  });
  closeGap(hidden);
  const count = (side) => script.filter((line) => !line[side]).length;
  return codeBlock(
    title && [title, "  ", h("span.good", `+${count("before")}`), " ", h("span.bad", `−${count("after")}`)],
    rows,
    remarks,
  );
}
