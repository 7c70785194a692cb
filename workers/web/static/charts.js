// Charts. Each is drawn to its box's width, and again when that changes.
import { METHODS, el, fill, km, note, number, svg } from "./dom.js";
import { daysAfter, daysBetween } from "./period.js";
import { t } from "./words.js";

const GAP_MS = 600_000;
const CHARACTER_PX = 7;

function fitted(label, height, draw) {
  const box = el("div");
  let drawn = 0;
  new ResizeObserver(([{ contentRect: { width } }]) => {
    if (width && width !== drawn) fill(box, svg("svg", { class: "chart", role: "img", "aria-label": t(label), viewBox: `0 0 ${(drawn = width)} ${height}` }, draw(width)));
  }).observe(box);
  return box;
}

// A round number at or above a chart's largest value.
function ceiling(value) {
  const power = 10 ** Math.floor(Math.log10(value || 1));
  return [1, 2, 4, 6, 8, 10].map((step) => step * power).find((top) => top >= value);
}

// Lines at these values, and the x at which the plot may begin.
function axis(values, digits, y, width) {
  const left = 12 + CHARACTER_PX * Math.max(...values.map((value) => number(value, digits).length));
  return [left, values.flatMap((value) => [
    svg("line", { x1: left, x2: width, y1: y(value), y2: y(value) }),
    svg("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, number(value, digits)),
  ])];
}

// A bar for each day, stacked by method. The table under it has the same days for the keyboard.
export const dayBars = (days, period, open) => fitted("km by day", 236, (width) => {
  const top = ceiling(Math.max(1, ...days.map((day) => day.distance_km)));
  const [floor, scale, count] = [212, 200 / top, daysBetween(period.from, period.to) + 1];
  const [left, lines] = axis([0, top / 2, top], top < 2 ? 1 : 0, (value) => floor - value * scale, width);
  const slot = (width - left - 16) / count;
  const [cut, every] = count > 31 ? [5, Math.ceil(50 / slot)] : [8, Math.ceil(20 / slot)];
  const labels = Array.from({ length: Math.ceil(count / every) }, (_, n) =>
    svg("text", { x: left + (n * every + 0.5) * slot, y: floor + 17, "text-anchor": "middle" }, daysAfter(period.from, n * every).slice(cut)));
  const columns = days.map((day) => {
    let y = floor;
    const kept = day.distance_km / (METHODS.reduce((total, method) => total + Math.max(0, day[`${method}_km`]), 0) || 1); // km taken off shrink the rest
    const parts = METHODS.filter((method) => day[`${method}_km`] > 0).map((method) => {
      const height = Math.max(0, day[`${method}_km`] * kept * scale);
      return svg("rect", { class: method, x: left + (daysBetween(period.from, day.date) + 0.12) * slot, y: (y -= height), width: slot * 0.76, height });
    });
    return svg("g", { onclick: () => open(day) }, svg("title", {}, `${day.date}: ${km(day.distance_km)} ${t("km")}`), parts);
  });
  return [lines, labels, columns];
});

// One column of a day's series over time. The line breaks where nothing was reported.
export function overTime(label, series, column, fromZero, timeZone) {
  const known = series.filter((each) => each[column] !== null);
  if (known.length < 2) return note(known.length ? "It was reported only once." : "Nothing was reported.");
  const values = known.map((each) => each[column]);
  const low = fromZero ? 0 : Math.floor(Math.min(...values));
  const [range, start, end] = [ceiling(Math.max(1, Math.max(...values) - low)), series[0][0], series.at(-1)[0]];
  const y = (value) => 102 - ((value - low) / range) * 92;
  const clock = new Intl.DateTimeFormat("en-GB", { timeZone, hour: "2-digit", minute: "2-digit" });
  return fitted(label, 124, (width) => {
    const [left, lines] = axis([low, low + range], 0, y, width - 20);
    const x = (time) => left + ((time - start) / (end - start || 1)) * (width - left - 20);
    const path = known.map((each, n) => `${n && each[0] - known[n - 1][0] < GAP_MS ? "L" : "M"}${x(each[0]).toFixed(1)} ${y(each[column]).toFixed(1)}h0`);
    const times = [0, 1, 2, 3, 4].map((n) => start + ((end - start) * n) / 4);
    return [lines, times.map((time) => svg("text", { x: x(time), y: 119, "text-anchor": "middle" }, clock.format(time))), svg("path", { d: path.join("") })];
  });
}
