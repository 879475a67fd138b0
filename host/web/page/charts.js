// The parts that all charts share: axes, lines, points and legends.

const CHART_WIDTH = 1160;

/** The lowest and the highest value. It loops, since spreading a long list into Math.min overflows the stack. */
function extent(values) {
  let low = Infinity;
  let high = -Infinity;
  for (const value of values) {
    low = Math.min(low, value);
    high = Math.max(high, value);
  }
  return [low, high];
}

/** A range that is wider by a fraction of its length at each end, and is never empty. */
function padded([low, high], fraction = 0.06) {
  const margin = (high - low) * fraction || Math.abs(high) * fraction || 1;
  return [low - margin, high + margin];
}

/** A function that maps a range of values onto a range of pixels. */
function scale([low, high], [from, to]) {
  return (value) => roundTo(from + ((to - from) * (value - low)) / (high - low || 1), 1);
}

/** Round values within a range, for an axis. They cut the range into at most `maxSteps` steps. */
function ticks([low, high], maxSteps, smallestStep = 0) {
  const power = 10 ** Math.floor(Math.log10((high - low) / maxSteps));
  const factor = [1, 2, 5].find((candidate) => candidate * power * maxSteps >= high - low) ?? 10;
  const step = Math.max(smallestStep, power * factor);
  const first = Math.ceil(low / step);
  const last = Math.floor(high / step + 1e-9);
  return Array.from({ length: last - first + 1 }, (_, index) => Number(((first + index) * step).toPrecision(14)));
}

/** The width to draw a chart at. That is as wide as it will be shown, up to `maxWidth`, so labels keep their size. */
function chartWidth(maxWidth) {
  const cardPadding = 34;
  const room = main.clientWidth - 2 * parseFloat(getComputedStyle(main).paddingLeft) - cardPadding;
  return Math.max(240, Math.min(maxWidth, room));
}

/** The width of a chart in `.columns`, which puts two side by side where there is room. */
function halfChartWidth() {
  const room = chartWidth(CHART_WIDTH);
  return room < 820 ? room : Math.round((room - 40) / 2);
}

const tickCount = (width) => Math.max(4, Math.min(8, Math.floor(width / 80)));
const svgText = (classes, x, y, text, anchor = "start") => h(`text.${classes}`, { x, y, "text-anchor": anchor }, text);

// These return the `d` attribute of an SVG path. A point is `[x, y]`.
const linePath = (points) => points.map((point, index) => `${index === 0 ? "M" : "L"}${point}`).join("");
const staircasePath = (points) => points.map(([x, y], index) => (index === 0 ? `M${x},${y}` : `H${x}V${y}`)).join("");
const dotsPath = (points) => points.map((point) => `M${point}h0`).join("");
const crossPath = (x, y) => `M${x - 4},${y - 4}l8,8m0,-8l-8,8`;

/**
 * An empty chart. Each axis has a `domain`, a `format` and perhaps a `smallestStep`, and `xAxis` has a `name`.
 * Returns the whole `svg`, the `plot` inside it, which clips what is added, the scales `x` and `y`, and the plot's
 * `top` and `bottom`.
 */
function chart(description, width, height, xAxis, yAxis) {
  const yLabels = ticks(yAxis.domain, 6, yAxis.smallestStep).map((value) => [value, yAxis.format(value)]);
  const left = 20 + 7 * Math.max(2, ...yLabels.map(([, text]) => text.length));
  const right = width - 24;
  const top = 22;
  const bottom = height - 42;
  const x = scale(xAxis.domain, [left, right]);
  const y = scale(yAxis.domain, [bottom, top]);
  const area = { x: left - 8, y: top, width: right - left + 16, height: bottom - top };
  const plot = h("svg", { ...area, viewBox: `${area.x} ${area.y} ${area.width} ${area.height}` });
  const xTicks = ticks(xAxis.domain, tickCount(right - left), xAxis.smallestStep);
  const svg = h(
    "svg.chart",
    { viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": description },
    yLabels.map(([value, text]) => [
      h("path.grid", { d: `M${left},${y(value)}H${right}` }),
      svgText("", left - 10, y(value) + 4, text, "end"),
    ]),
    xTicks.map((value) => svgText("", x(value), bottom + 18, xAxis.format(value), "middle")),
    svgText("", (left + right) / 2, bottom + 37, xAxis.name, "middle"),
    plot,
  );
  return { svg, plot, x, y, top, bottom };
}

/** A point that is a link. The Tab key skips it by default, since there are many and a table has the same links. */
function linkedPoint(href, tip, [cx, cy], { radius = 4, fill, isTabStop = false } = {}) {
  const attributes = { href, "data-tip": tip, "aria-label": tip, tabindex: isTabStop ? 0 : -1 };
  return h("svg:a", attributes, h("circle.point", { cx, cy, r: radius, style: fill ? { fill } : {} }));
}

/** Each item is an element, false, or `[classes of a line, its meaning, perhaps its path]`. */
function legend(...items) {
  const entry = (item) => {
    if (item instanceof Node) return item;
    const [classes, meaning, d = "M2,7H26"] = item;
    return h("span", h("svg", { width: 28, height: 14, "aria-hidden": true }, h(`path.${classes}`, { d })), meaning);
  };
  return h("div.row.legend", items.filter(Boolean).map(entry));
}
