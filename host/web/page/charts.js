// Axes, lines and legends.

/** Loops, since spreading a long list into Math.min overflows the stack. */
const extent = (values) =>
  values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);

function padded([low, high], part = 0.06) {
  const margin = (high - low) * part || Math.abs(high) * part || 1;
  return [low - margin, high + margin];
}

function scale([low, high], [from, to]) {
  return (value) => +(from + ((to - from) * (value - low)) / (high - low || 1)).toFixed(1);
}

function ticks([low, high], most, smallestStep = 0) {
  const power = 10 ** Math.floor(Math.log10((high - low) / most));
  const step = Math.max(smallestStep, power * ([1, 2, 5].find((factor) => factor * power * most >= high - low) ?? 10));
  const first = Math.ceil(low / step);
  return Array.from(
    { length: Math.floor(high / step + 1e-9) - first + 1 },
    (_, at) => +((first + at) * step).toPrecision(14),
  );
}

const CHART_WIDTH = 1160;

/** A chart is drawn as wide as it will be shown, up to `most`, so that its labels keep their size. */
function chartWidth(most) {
  const cardPadding = 34;
  return Math.max(
    240,
    Math.min(most, main.clientWidth - 2 * parseFloat(getComputedStyle(main).paddingLeft) - cardPadding),
  );
}

/** For a chart in `.columns`, which has two where there is room. */
function halfChartWidth() {
  const room = chartWidth(CHART_WIDTH);
  return room < 820 ? room : Math.round((room - 40) / 2);
}

const tickCount = (width) => Math.max(4, Math.min(8, Math.floor(width / 80)));
const label = (kind, x, y, text, anchor = "start") => h(`text.${kind}`, { x, y, "text-anchor": anchor }, text);
const polyline = (points) => points.map((point, at) => `${at ? "L" : "M"}${point}`).join("");
const staircase = (points) => points.map(([x, y], at) => (at ? `H${x}V${y}` : `M${x},${y}`)).join("");
const dots = (points) => points.map((point) => `M${point}h0`).join("");
const cross = (x, y) => `M${x - 4},${y - 4}l8,8m0,-8l-8,8`;

/** Each axis has a `domain`, a `format` and perhaps a `smallestStep`. `plot` clips what is put in it. */
function chart(description, width, height, across, up) {
  const labels = ticks(up.domain, 6, up.smallestStep).map((value) => [value, up.format(value)]);
  const [left, right, top, bottom] = [
    20 + 7 * Math.max(2, ...labels.map(([, text]) => text.length)),
    width - 24,
    22,
    height - 42,
  ];
  const [x, y] = [scale(across.domain, [left, right]), scale(up.domain, [bottom, top])];
  const window = [left - 8, top, right - left + 16, bottom - top];
  const plot = h("svg", { x: window[0], y: window[1], width: window[2], height: window[3], viewBox: window.join(" ") });
  const svg = h(
    "svg.chart",
    { viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": description },
    labels.map(([value, text]) => [
      h("path.grid", { d: `M${left},${y(value)}H${right}` }),
      label("", left - 10, y(value) + 4, text, "end"),
    ]),
    ticks(across.domain, tickCount(right - left), across.smallestStep).map((value) =>
      label("", x(value), bottom + 18, across.format(value), "middle"),
    ),
    label("", (left + right) / 2, bottom + 37, across.name, "middle"),
    plot,
  );
  return { svg, plot, x, y, top, bottom };
}

/** A point that leads somewhere. Of many, none is a stop for the Tab key: a table has the same links. */
function linkedPoint(href, tip, [cx, cy], { radius = 4, fill, isStop = false } = {}) {
  const attributes = { href, "data-tip": tip, "aria-label": tip, tabindex: isStop ? 0 : -1 };
  return h("svg:a", attributes, h("circle.point", { cx, cy, r: radius, style: fill ? { fill } : {} }));
}

/** Each item is the class of a line, its meaning, and perhaps its shape. */
function legend(...items) {
  const item = ([kind, meaning, d = "M2,7H26"]) =>
    h("span", h("svg", { width: 28, height: 14, "aria-hidden": true }, h(`path.${kind}`, { d })), meaning);
  return h(
    "div.row.legend",
    items.filter(Boolean).map((it) => (it instanceof Node ? it : item(it))),
  );
}
