// Charts are drawn at the size they have on the screen, so their labels stay readable on a phone.

const MARGIN = { left: 44, right: 16, top: 28, bottom: 40 };

/** Round numbers that span the values. */
function ticksFor(values, count) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const rough = (high - low || Math.abs(high) || 1) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const gap = [1, 2, 5, 10].map((factor) => factor * power).find((size) => size >= rough);
  const first = Math.floor(low / gap);
  const length = Math.max(Math.ceil(high / gap) - first, 1) + 1;
  return Array.from({ length }, (_, i) => Number(((first + i) * gap).toPrecision(12)));
}

const scale = (ticks, from, to) => (value) =>
  from + ((to - from) * (value - ticks[0])) / (ticks.at(-1) - ticks[0]);

/** Empties a chart and draws its axes. Gives the function from a point to its place. */
function axes(chart, points, xTitle, yTitle, yLabel = number) {
  const { width, height } = chart.getBoundingClientRect();
  const [left, right, bottom] = [MARGIN.left, width - MARGIN.right, height - MARGIN.bottom];
  const xTicks = ticksFor(
    points.map(([x]) => x),
    Math.max(3, width / 110),
  );
  const yTicks = ticksFor(
    points.map(([, y]) => y),
    5,
  );
  const [x, y] = [scale(xTicks, left, right), scale(yTicks, bottom, MARGIN.top)];
  chart.replaceChildren(
    ...yTicks.map((tick) => svg("line", { x1: left, x2: right, y1: y(tick), y2: y(tick) })),
    ...yTicks.map((tick) =>
      svg("text", { x: left - 8, y: y(tick) + 4, "text-anchor": "end" }, yLabel(tick)),
    ),
    ...xTicks.map((tick) =>
      svg("text", { x: x(tick), y: bottom + 18, "text-anchor": "middle" }, number(tick)),
    ),
    svg("text", { x: right, y: height - 4, "text-anchor": "end", class: "title" }, xTitle),
    svg("text", { x: 0, y: 12, class: "title" }, yTitle),
  );
  return ([across, up]) => [x(across), y(up)];
}

const dot = ([cx, cy], r, kind) => svg("circle", { cx, cy, r, class: kind });
const line = (places) => svg("polyline", { points: places.join(" ") });

/** From left to right, the mean of each upright strip that holds a few points. */
function trend(points) {
  const sorted = [...points].sort(([a], [b]) => a - b);
  const [low, high] = [sorted[0][0], sorted.at(-1)[0]];
  const width = (high - low) / Math.min(16, Math.sqrt(points.length)) || 1;
  const strips = [];
  for (const point of sorted) (strips[Math.floor((point[0] - low) / width)] ??= []).push(point);
  const mean = (strip, axis) => strip.reduce((sum, point) => sum + point[axis], 0) / strip.length;
  return strips.filter(({ length }) => length > 2).map((strip) => [mean(strip, 0), mean(strip, 1)]);
}

function drawNearness(figure, candidates) {
  const [chart, head] = [find("svg", figure), find("select", figure).value];
  const shown = candidates.filter((rule) => head === "" || rule.head === Number(head));
  const points = shown.map((rule) => [rule.distance, rule.confidence]);
  const corners = [0, 1].map((confidence) => [points[0][0], confidence]);
  const place = axes(chart, [...points, ...corners], "Distance", "Confidence", percent);
  const [places, marker] = [points.map(place), dot([-9, -9], 6, "marker")];
  const dots = places.map((spot) => dot(spot, places.length > 1000 ? 1.5 : 3.5, "candidate"));
  const means = trend(points).map(place);
  find(".trend", figure).hidden = means.length < 2;
  chart.append(svg("g", {}, dots), line(means), marker);
  chart.onpointermove = chart.onpointerdown = ({ clientX, clientY }) => {
    const { left, top } = chart.getBoundingClientRect();
    const gaps = places.map(([x, y]) => Math.hypot(left + x - clientX, top + y - clientY));
    const nearest = gaps.indexOf(Math.min(...gaps));
    const rule = shown[nearest];
    fill(marker, { cx: places[nearest][0], cy: places[nearest][1] }, []);
    const confidence = marked(rule, percent(rule.confidence));
    const numbers = ` · distance ${rounded(rule.distance)}, confidence ${confidence}`;
    find(".readout", figure).replaceChildren(formula(rule), numbers);
  };
}

function drawCurve(chart, column, title) {
  const epochs = rowsOf(data.history).filter((row) => row[column] !== null);
  const points = epochs.map((row) => [row.epoch, row[column]]);
  if (points.length === 0) return chart.remove();
  const places = points.map(axes(chart, [...points, [0, points[0][1]]], "Epoch", title));
  const kept = places.filter((_, i) => epochs[i].epoch === data.keptEpoch);
  chart.append(line(places), ...kept.map((spot) => dot(spot, 4.5, "kept")));
}

/** Draw now, and again whenever the page changes its width. */
function keepDrawn(chart, draw) {
  let width = 0;
  new ResizeObserver(([{ contentRect }]) => {
    if (contentRect.width !== width && (width = contentRect.width)) requestAnimationFrame(draw);
  }).observe(chart);
}

function startNearness(figure) {
  const candidates = rowsOf(data.candidates);
  const draw = () => drawNearness(figure, candidates);
  fill(find("select", figure), { input: draw }, relationOptions(candidates.map((rule) => rule.head)));
  keepDrawn(find("svg", figure), draw);
}

function startTraining(figure) {
  const [loss, mrr] = figure.querySelectorAll("svg");
  keepDrawn(loss, () => drawCurve(loss, "loss", "Loss"));
  keepDrawn(mrr, () => drawCurve(mrr, "valid_mrr", "Validation MRR"));
}
