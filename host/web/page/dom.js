// Builds elements. Text only ever becomes a text node, so nothing that an agent wrote can be markup.

const SVG_TAGS = new Set(["svg", "g", "path", "circle", "rect", "text", "svg:a"]);
const OBEYED = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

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
    else if (typeof value === "function") element.addEventListener(key, value);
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
  return { path: path.split("/").filter(Boolean).map(decodeURIComponent), options: Object.fromEntries(new URLSearchParams(query)) };
}

const withOptions = (options) => url(...here().path, { ...here().options, ...options });
const link = (href, ...text) => h("a", { href }, text);
const quiet = (...text) => h("span.quiet", text);
const badge = (text, kind = "") => h(`span.badge.${kind}`, text);
const card = (title, aside, ...body) => h("section.card", h("div.row.apart", h("h2", title), aside), body);
/** One of our own messages, whose commands are in backticks. */
const prose = (text) => text.replace(/^./, (first) => first.toUpperCase()).split("`").map((part, at) => (at % 2 ? h("code", part) : part));
const notice = (text) => h("p.notice", prose(text));
const preformatted = (text) => h("pre", { tabindex: 0 }, text.replaceAll("\r\n", "\n"));

/** Links that set one option of the view. */
function choices(option, names, chosen) {
  const choice = (name) => h("a", { href: withOptions({ [option]: name }), "aria-current": name === chosen && "true" }, name);
  return names.length > 1 && h("span.choices", names.map(choice));
}

/** Each column is a heading and a function that gives a row's cell. A heading after `#` is of numbers. */
function table(rows, columns) {
  const shown = columns.filter(Boolean);
  const cell = (tag, heading, content) => h(heading.startsWith("#") ? `${tag}.number` : tag, {}, content);
  const head = h("tr", shown.map(([heading]) => cell("th", heading, heading.replace("#", ""))));
  const body = rows.map((row, at) => h("tr", shown.map(([heading, of]) => cell("td", heading, of(row, at)))));
  return h("div.scroll", h("table", h("thead", head), h("tbody", body)));
}

function bar(part) {
  return h("div.track", h("div.bar", { style: { width: `${100 * (part || 0)}%` } }));
}

const PAGE_LENGTH = 100;
const pageNumber = () => Math.max(0, Math.trunc(here().options.page) - 1 || 0);

function pager(count) {
  const [page, pages] = [pageNumber() + 1, Math.ceil(count / PAGE_LENGTH)];
  const to = (number, text, rel) => number !== page && number >= 1 && number <= pages && h("a", { href: withOptions({ page: number }), rel }, text);
  return pages > 1 && h("nav.row", to(1, "first"), to(page - 1, "← previous", "prev"), quiet(`page ${page} of ${pages}`), to(page + 1, "next →", "next"), to(pages, "last"));
}

/** What is unfolded stays so when a live page is drawn again. */
const unfolded = new Map();

/** Its body is made only once it is open. */
async function foldable(key, summary, makeBody, isOpenAtFirst = false) {
  const element = h("details", h("summary", summary));
  let body;
  const fill = () => (body ??= orProblem(makeBody).then((made) => element.append(h("div.stack", made))));
  element.open = unfolded.get(key) ?? isOpenAtFirst;
  element.addEventListener("toggle", () => {
    unfolded.set(key, element.open);
    fill();
  });
  if (element.open) await fill();
  return element;
}

async function orProblem(make) {
  try {
    return await make();
  } catch (error) {
    return notice(error.message);
  }
}

const whole = (number) => Math.round(number).toLocaleString("en");
const counted = (count, noun, plural = `${noun}s`) => `${whole(count)} ${count === 1 ? noun : plural}`;
const brief = (number) => number.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
const percent = (part) => `${Math.round(100 * part)}%`;
const dollars = (usd) => `$${usd.toFixed(usd > 0 && usd < 0.1 ? 4 : 2)}`;
const bytes = (size) => (size < 1024 ? `${size} B` : size < 2 ** 20 ? `${(size / 1024).toFixed(1)} KiB` : `${(size / 2 ** 20).toFixed(1)} MiB`);
const duration = (seconds) => (seconds < 120 ? `${+seconds.toFixed(1)} s` : seconds < 7200 ? `${+(seconds / 60).toFixed(1)} min` : `${+(seconds / 3600).toFixed(1)} h`);
const shortId = (snapshot) => snapshot.slice(0, 10);

/** As the terminal prints it. */
function score(value) {
  if (value == null) return "none";
  const size = Math.abs(value);
  return size !== 0 && (size < 1e-4 || size >= 1e15) ? value.toExponential(5) : String(+value.toFixed(6));
}
