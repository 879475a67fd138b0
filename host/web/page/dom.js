// Builds elements, and the small parts that all views use. Text only ever becomes a text node, so nothing that an agent
// wrote can be markup.

/** `svg:a` is SVG's link, which has the same tag as HTML's. */
const SVG_TAGS = new Set(["svg", "g", "path", "circle", "rect", "text", "svg:a"]);
/** Characters that a browser would hide, or would obey by changing the direction of the text. */
// eslint-disable-next-line no-control-regex -- finding control characters is the point
const CONTROL_CHARACTERS = /[\0-\x08\x0b-\x1f\x7f-\x9f\u200b\ufeff\u202a-\u202e\u2066-\u2069]/g;
/** The only events that an element of a view may handle, since `patchElement` has to copy the handlers. */
const EVENT_HANDLERS = ["oninput", "onsubmit", "ontoggle"];

/** The text with each control character written as an escape, such as `\u{1b}`. */
function printable(text) {
  return String(text).replace(CONTROL_CHARACTERS, (character) => `\\u{${character.codePointAt(0).toString(16)}}`);
}

/**
 * Makes an element: `h("p.quiet", {attributes}, ...children)`. The attributes are optional. Children may be nested in
 * arrays. A child or an attribute that is false, null or undefined is left out, so `condition && child` works.
 */
function h(tagAndClasses, ...children) {
  const [tag, ...classes] = tagAndClasses.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag.replace("svg:", ""))
    : document.createElement(tag);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  element.classList.add(...classes.filter(Boolean));
  for (const [key, value] of Object.entries(attributes)) {
    if (key === "style") Object.assign(element.style, value);
    else if (EVENT_HANDLERS.includes(key)) element[key] = value;
    else if (value != null && value !== false) element.setAttribute(key, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) element.append(child instanceof Node ? child : printable(child));
  }
  return element;
}

/** A view's URL, from the parts of its path. The last argument may be an object of options, which become the query. */
function url(...parts) {
  const options = parts.at(-1)?.constructor === Object ? parts.pop() : {};
  const query = new URLSearchParams(Object.entries(options).filter(([, value]) => value != null)).toString();
  const path = `#/${parts.map(encodeURIComponent).join("/")}`;
  return query ? `${path}?${query}` : path;
}

/** The `path` and the `options` of the page's address, as `url` takes them. */
function currentRoute() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split("?");
  return {
    path: path.split("/").filter(Boolean).map(decodeURIComponent),
    options: Object.fromEntries(new URLSearchParams(query)),
  };
}

/** The current view's URL with some options changed. Null removes an option. */
function withOptions(changes) {
  const { path, options } = currentRoute();
  return url(...path, { ...options, ...changes });
}

const link = (href, ...text) => h("a", { href }, text);
const quiet = (...text) => h("span.quiet", text);
const badge = (text, kind = "") => h(`span.badge.${kind}`, text);
const notice = (text) => h("p.notice", prose(text));
const preformatted = (text) => h("pre", { tabindex: 0 }, text.replaceAll("\r\n", "\n"));

/** One of the program's own messages as a sentence: with a capital letter, and with what is in backticks as code. */
function prose(message) {
  const capitalised = message.replace(/^./, (first) => first.toUpperCase());
  return capitalised.split("`").map((part, index) => (index % 2 === 1 ? h("code", part) : part));
}

/** A box with a title. `aside` goes to the right of the title. */
function card(title, aside, ...body) {
  const heading = h("h2", title);
  // The key leaves out a count and a plural, so that "1 run" and "2 runs" are the same card to `patchChildren`.
  const key = heading.firstChild.textContent.replace(/^[\d,]+ |s$/g, "");
  return h("section.card", { "data-key": key }, h("div.row.apart", heading, aside), body);
}

/** A link for each value that an option of the view can have, if there are several. Each also sets `otherOptions`. */
function optionLinks(option, values, chosen, otherOptions = {}) {
  if (values.length <= 1) return null;
  const links = values.map((value) => {
    const href = withOptions({ [option]: value, ...otherOptions });
    return h("a", { href, "data-key": value, "aria-current": value === chosen && "true" }, value);
  });
  return h("span.choices", links);
}

/** A column's heading as `{content, isNumber, sort}`. A text stands for that, and starts with `#` above numbers. */
function parseHeading(heading) {
  if (typeof heading !== "string") return heading;
  return { content: heading.replace(/^#/, ""), isNumber: heading.startsWith("#") };
}

/**
 * Each column is `[heading, cellOf]`, or false to leave it out. `cellOf` is given a row and its index.
 * `patchChildren` recognises a row by `keyOf`, or else by the row's first link, or else by its first cell.
 */
function table(rows, columns, keyOf) {
  const shownColumns = columns.filter(Boolean).map(([heading, cellOf]) => ({ ...parseHeading(heading), cellOf }));
  const headings = shownColumns.map(({ content, isNumber, sort }) =>
    h(isNumber ? "th.number" : "th", { "aria-sort": sort }, content),
  );
  const lines = rows.map((row, index) => {
    const cells = shownColumns.map(({ isNumber, cellOf }) => h(isNumber ? "td.number" : "td", {}, cellOf(row, index)));
    const line = h("tr", cells);
    line.dataset.key = keyOf?.(row) ?? line.querySelector("a")?.getAttribute("href") ?? line.firstChild.textContent;
    return line;
  });
  return h("div.scroll", h("table", h("thead", h("tr", headings)), h("tbody", lines)));
}

function bar(fraction) {
  return h("div.track", h("div.bar", { style: { width: `${100 * (fraction || 0)}%` } }));
}

const PAGE_LENGTH = 100;
/** Which page of a long list is shown, from 0. The URL counts pages from 1. */
const pageIndex = () => Math.max(0, Math.trunc(currentRoute().options.page) - 1 || 0);
const pageOf = (rows) => rows.slice(pageIndex() * PAGE_LENGTH, (pageIndex() + 1) * PAGE_LENGTH);

/** Links to the other pages of a list of `rowCount` rows, if the list has several pages. */
function pager(rowCount) {
  const page = pageIndex() + 1;
  const pageCount = Math.ceil(rowCount / PAGE_LENGTH);
  const pageLink = (number, text, rel) => {
    if (number === page || number < 1 || number > pageCount) return null;
    return h("a", { href: withOptions({ page: number }), rel, "data-key": text }, text);
  };
  return (
    pageCount > 1 &&
    h(
      "nav.row",
      pageLink(1, "first"),
      pageLink(page - 1, "← previous", "prev"),
      quiet(`page ${page} of ${pageCount}`),
      pageLink(page + 1, "next →", "next"),
      pageLink(pageCount, "last"),
    )
  );
}

/** Links to the items before and after item `number`, of `count` that are numbered from 1. */
function neighbourLinks(number, count, urlOf) {
  return h(
    "nav.row",
    number > 1 && h("a", { href: urlOf(number - 1), rel: "prev" }, "← previous"),
    number < count && h("a", { href: urlOf(number + 1), rel: "next" }, "next →"),
  );
}

/** Whether each foldable is open, by its key. */
const isOpenByKey = new Map();

/** A section that the reader can fold and unfold. `makeBody` is called only while the section is open. */
async function foldable(key, summary, makeBody, isOpenAtFirst = false) {
  if (!isOpenByKey.has(key)) isOpenByKey.set(key, isOpenAtFirst);
  const open = isOpenByKey.get(key);
  const ontoggle = ({ target }) => {
    if (!target.isConnected || target.open === isOpenByKey.get(key)) return;
    isOpenByKey.set(key, target.open);
    draw();
  };
  const body = open && h("div.stack", await orNotice(makeBody));
  return h("details", { open, ontoggle, "data-key": key }, h("summary", summary), body);
}

/** What `make` returns, or a notice with its error. `ServerGone` concerns the whole page, so it is left to `draw`. */
async function orNotice(make) {
  try {
    return await make();
  } catch (error) {
    if (error instanceof ServerGone) throw error;
    return notice(error.message);
  }
}
