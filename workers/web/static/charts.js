// Charts. Each is drawn to its box's width, and again when that changes.
import { METHODS, el, fill, kmWithUnit, note, number, svg } from "./dom.js";
import { daysAfter, daysBetween } from "./period.js";
import { t } from "./words.js";

const GAP_MS = 600_000;
const CHARACTER_PX = 7;

// A box that holds a chart. `draw` takes the width, and gives the chart's shapes.
function fitted(label, height, draw) {
  const box = el("div");
  let drawnWidth = 0;
  function redraw([entry]) {
    const { width } = entry.contentRect;
    if (!width || width === drawnWidth) return;
    drawnWidth = width;
    const attributes = { class: "chart", role: "img", "aria-label": label, viewBox: `0 0 ${width} ${height}` };
    fill(box, svg("svg", attributes, draw(width)));
  }
  new ResizeObserver(redraw).observe(box);
  return box;
}

// A round number at or above a chart's largest value.
function ceiling(value) {
  const power = 10 ** Math.floor(Math.log10(value || 1));
  return [1, 2, 4, 6, 8, 10].map((step) => step * power).find((top) => top >= value);
}

// Gives labelled `lines` at these values, and `left`, the x at which the plot may begin.
function axis(values, { digits, y, width }) {
  const longestLabel = Math.max(...values.map((value) => number(value, digits).length));
  const left = 12 + CHARACTER_PX * longestLabel;
  const lines = values.flatMap((value) => [
    svg("line", { x1: left, x2: width, y1: y(value), y2: y(value) }),
    svg("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, number(value, digits)),
  ]);
  return { left, lines };
}

// A bar for each day, stacked by method. The table under it has the same days for the keyboard.
export function dayBars(days, period, open) {
  return fitted(t("km by day"), 236, (width) => {
    const top = ceiling(Math.max(1, ...days.map((day) => day.distance_km)));
    const floor = 212;
    const pxPerKm = 200 / top;
    const y = (value) => floor - value * pxPerKm;
    const { left, lines } = axis([0, top / 2, top], { digits: top < 2 ? 1 : 0, y, width });
    const dayCount = daysBetween(period.from, period.to) + 1;
    const pxPerDay = (width - left - 16) / dayCount;
    const plot = { from: period.from, dayCount, left, floor, pxPerKm, pxPerDay };
    return [lines, dayLabels(plot), days.map((day) => dayBar(day, plot, open))];
  });
}

// As many dates as fit under the bars: "02" within a month, and "06-02" for a longer period.
function dayLabels({ from, dayCount, left, floor, pxPerDay }) {
  const showsMonth = dayCount > 31;
  const labelPx = showsMonth ? 50 : 20;
  const every = Math.ceil(labelPx / pxPerDay);
  return Array.from({ length: Math.ceil(dayCount / every) }, (_, index) => {
    const days = index * every;
    const text = daysAfter(from, days).slice(showsMonth ? 5 : 8);
    return svg("text", { x: left + (days + 0.5) * pxPerDay, y: floor + 17, "text-anchor": "middle" }, text);
  });
}

function dayBar(day, { from, left, floor, pxPerKm, pxPerDay }, open) {
  const kmBy = (method) => day[`${method}_km`];
  const addedKm = METHODS.reduce((total, method) => total + Math.max(0, kmBy(method)), 0);
  const kept = day.distance_km / (addedKm || 1); // km taken off shrink the rest
  const x = left + (daysBetween(from, day.date) + 0.12) * pxPerDay;
  const parts = [];
  let y = floor;
  for (const method of METHODS.filter((each) => kmBy(each) > 0)) {
    const height = Math.max(0, kmBy(method) * kept * pxPerKm);
    y -= height;
    parts.push(svg("rect", { class: method, x, y, width: pxPerDay * 0.76, height }));
  }
  const title = svg("title", {}, `${day.date}: ${kmWithUnit(day.distance_km)}`);
  return svg("g", { onclick: () => open(day) }, title, parts);
}

// One column of a day's series, whose rows begin with their time. The line breaks where nothing was reported.
export function overTime(label, series, { column, fromZero, timeZone }) {
  const points = series.map((row) => ({ time: row[0], value: row[column] }));
  const known = points.filter((point) => point.value !== null);
  if (known.length < 2) return note(known.length ? t("It was reported only once.") : t("Nothing was reported."));
  const values = known.map((point) => point.value);
  const low = fromZero ? 0 : Math.floor(Math.min(...values));
  const range = ceiling(Math.max(1, Math.max(...values) - low));
  const start = points[0].time;
  const end = points.at(-1).time;
  const y = (value) => 102 - ((value - low) / range) * 92;
  const clock = new Intl.DateTimeFormat("en-GB", { timeZone, hour: "2-digit", minute: "2-digit" });
  return fitted(label, 124, (width) => {
    const { left, lines } = axis([low, low + range], { digits: 0, y, width: width - 20 });
    const x = (time) => left + ((time - start) / (end - start || 1)) * (width - left - 20);
    const steps = known.map(({ time, value }, index) => {
      const isJoined = index > 0 && time - known[index - 1].time < GAP_MS;
      return `${isJoined ? "L" : "M"}${x(time).toFixed(1)} ${y(value).toFixed(1)}h0`;
    });
    const times = [0, 1, 2, 3, 4].map((quarter) => start + ((end - start) * quarter) / 4);
    const labels = times.map((time) =>
      svg("text", { x: x(time), y: 119, "text-anchor": "middle" }, clock.format(time)),
    );
    return [lines, labels, svg("path", { d: steps.join("") })];
  });
}
