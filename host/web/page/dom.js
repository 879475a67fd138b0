// Builds elements. Text only ever becomes a text node, so nothing that an agent wrote can be markup.

const SVG_TAGS = new Set(["svg", "g", "path", "circle", "rect", "text", "svg:a"]);
/** Signs that a browser would obey or hide. */
// eslint-disable-next-line no-control-regex -- finding them is the point
const OBEYED = /[\0-\x08\x0b-\x1f\x7f-\x9f\u200b\ufeff\u202a-\u202e\u2066-\u2069]/g;
/** The only events that an element of a view may handle, since `patchElement` has to carry them over. */
const HANDLERS = ["oninput", "onsubmit", "ontoggle"];

const printable = (text) => String(text).replace(OBEYED, (sign) => `\\u{${sign.codePointAt(0).toString(16)}}`);

/** `h("p.quiet", {attributes}, ...children)`. The attributes are optional. */
function h(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag.replace("svg:", ""))
    : document.createElement(tag);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  element.classList.add(...classes.filter(Boolean));
  for (const [key, value] of Object.entries(attributes)) {
    if (key === "style") Object.assign(element.style, value);
    else if (HANDLERS.includes(key)) element[key] = value;
    else if (value != null && value !== false) element.setAttribute(key, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) element.append(child instanceof Node ? child : printable(child));
  }
  return element;
}

/** A view's URL, from the parts of its path and, last, its options. */
function url(...parts) {
  const options = parts.at(-1)?.constructor === Object ? parts.pop() : {};
  const query = new URLSearchParams(Object.entries(options).filter(([, value]) => value != null)).toString();
  return `#/${parts.map(encodeURIComponent).join("/")}${query && "?"}${query}`;
}

function here() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split("?");
  return {
    path: path.split("/").filter(Boolean).map(decodeURIComponent),
    options: Object.fromEntries(new URLSearchParams(query)),
  };
}

const withOptions = (options) => url(...here().path, { ...here().options, ...options });
const link = (href, ...text) => h("a", { href }, text);
const quiet = (...text) => h("span.quiet", text);
const badge = (text, kind = "") => h(`span.badge.${kind}`, text);
/** One of our own messages, whose commands are in backticks. */
const prose = (text) =>
  text
    .replace(/^./, (first) => first.toUpperCase())
    .split("`")
    .map((part, at) => (at % 2 ? h("code", part) : part));
const notice = (text) => h("p.notice", prose(text));
const preformatted = (text) => h("pre", { tabindex: 0 }, text.replaceAll("\r\n", "\n"));

/** A live page knows a card by the start of its title, less any count. */
function card(title, aside, ...body) {
  const heading = h("h2", title);
  return h(
    "section.card",
    { "data-key": heading.firstChild.textContent.replace(/^[\d,]+ |s$/g, "") },
    h("div.row.apart", heading, aside),
    body,
  );
}

/** Links that set one option of the view, and perhaps some `others`. */
function choices(option, names, chosen, others = {}) {
  const choice = (name) =>
    h(
      "a",
      { href: withOptions({ [option]: name, ...others }), "data-key": name, "aria-current": name === chosen && "true" },
      name,
    );
  return names.length > 1 && h("span.choices", names.map(choice));
}

/**
 * Each column is a heading and a function that gives a row's cell. A heading is a text, after `#` if it is of numbers, or
 * else `{content, isNumber, sort}`. A live page knows a row by `keyOf`, or else by its first link.
 */
function table(rows, columns, keyOf) {
  const inFull = (heading) =>
    typeof heading === "string" ? { content: heading.replace(/^#/, ""), isNumber: heading.startsWith("#") } : heading;
  const shown = columns.filter(Boolean).map(([heading, of]) => ({ ...inFull(heading), of }));
  const head = h(
    "tr",
    shown.map(({ content, isNumber, sort }) => h(isNumber ? "th.number" : "th", { "aria-sort": sort }, content)),
  );
  const line = (row, at) => {
    const element = h(
      "tr",
      shown.map(({ isNumber, of }) => h(isNumber ? "td.number" : "td", {}, of(row, at))),
    );
    element.dataset.key =
      keyOf?.(row) ?? element.querySelector("a")?.getAttribute("href") ?? element.firstChild.textContent;
    return element;
  };
  return h("div.scroll", h("table", h("thead", head), h("tbody", rows.map(line))));
}

function bar(part) {
  return h("div.track", h("div.bar", { style: { width: `${100 * (part || 0)}%` } }));
}

const PAGE_LENGTH = 100;
const pageNumber = () => Math.max(0, Math.trunc(here().options.page) - 1 || 0);
const pageOf = (rows) => rows.slice(pageNumber() * PAGE_LENGTH, (pageNumber() + 1) * PAGE_LENGTH);

function pager(count) {
  const [page, pages] = [pageNumber() + 1, Math.ceil(count / PAGE_LENGTH)];
  const to = (number, text, rel) =>
    number !== page &&
    number >= 1 &&
    number <= pages &&
    h("a", { href: withOptions({ page: number }), rel, "data-key": text }, text);
  return (
    pages > 1 &&
    h(
      "nav.row",
      to(1, "first"),
      to(page - 1, "← previous", "prev"),
      quiet(`page ${page} of ${pages}`),
      to(page + 1, "next →", "next"),
      to(pages, "last"),
    )
  );
}

/** Whether each foldable is open, by its key. */
const unfolded = new Map();

/** Its body is made only while it is open. */
async function foldable(key, summary, makeBody, isOpenAtFirst = false) {
  if (!unfolded.has(key)) unfolded.set(key, isOpenAtFirst);
  const open = unfolded.get(key);
  const ontoggle = ({ target }) => {
    if (!target.isConnected || target.open === unfolded.get(key)) return;
    unfolded.set(key, target.open);
    draw();
  };
  return h(
    "details",
    { open, ontoggle, "data-key": key },
    h("summary", summary),
    open && h("div.stack", await orProblem(makeBody)),
  );
}

/** A server that is gone is no problem of one part, so `draw` deals with that. */
async function orProblem(make) {
  try {
    return await make();
  } catch (error) {
    if (error instanceof ServerGone) throw error;
    return notice(error.message);
  }
}

const whole = (number) => Math.round(number).toLocaleString("en");
const counted = (count, noun, plural = `${noun}s`) => `${whole(count)} ${count === 1 ? noun : plural}`;
const brief = (number) => number.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
const percent = (part) => `${Math.round(100 * part)}%`;
const dollars = (usd) => `$${usd.toFixed(usd > 0 && usd < 0.1 ? 4 : 2)}`;
const bytes = (size) =>
  size < 1024 ? `${size} B` : size < 2 ** 20 ? `${(size / 1024).toFixed(1)} KiB` : `${(size / 2 ** 20).toFixed(1)} MiB`;
const duration = (seconds) =>
  seconds < 120
    ? `${+seconds.toFixed(1)} s`
    : seconds < 7200
      ? `${+(seconds / 60).toFixed(1)} min`
      : `${+(seconds / 3600).toFixed(1)} h`;

/** As the terminal prints it. */
function score(value) {
  if (value == null) return "none";
  const size = Math.abs(value);
  return size !== 0 && (size < 1e-4 || size >= 1e15) ? value.toExponential(5) : String(+value.toFixed(6));
}
