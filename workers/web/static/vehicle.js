// One vehicle's month.
import { METHODS, apiLink, card, ceiling, el, figures, get, grade, note, number, pageLink, sum, svg, swatch, table } from "./dom.js";
import { t } from "./words.js";

export async function vehiclePage(main, { vehicle, source, month }, about, signal) {
  month ??= about.today.slice(0, 7);
  const [year, index] = month.split("-").map(Number);
  const length = new Date(Date.UTC(year, index, 0)).getUTCDate();
  const period = { vehicle, source, from: `${month}-01`, to: `${month}-${length}` };
  const { items, notice } = await get("days", period, signal);
  source ??= items[0]?.source;
  const days = items.filter((day) => day.source === source);
  const link = (day) => pageLink("day", { vehicle, source, date: day.date });
  const step = (by, sign) => el("a", { class: "button", "aria-label": t(by < 0 ? "Previous" : "Next"),
    href: pageLink("vehicle", { vehicle, source, month: new Date(Date.UTC(year, index - 1 + by)).toISOString().slice(0, 7) }) }, sign);
  const download = (format, label) => el("a", { class: "button", href: apiLink("days", { ...period, format }) }, t(label));
  const plate = days.at(-1)?.plate;
  main.replaceChildren(
    el("h1", {}, plate || vehicle, el("small", {}, [plate && vehicle, source].filter(Boolean).join(" · "))),
    el("div", { class: "row" }, step(-1, "‹"), el("b", {}, month), step(1, "›"), download("csv", "Download CSV"), download("xlsx", "Download xlsx")),
  );
  if (!days.length) return main.append(card(null, note("No days in this month."), notice ? el("p", { class: "note" }, notice) : null));
  const chart = card(null, el("div", { class: "row" }, METHODS.map((method) => swatch(method))));
  main.append(
    figures([
      [t("km this month"), number(sum(days, "distance_km"))],
      [t("hours driving"), number(sum(days, "driving_hours"))],
      [t("days with data"), number(days.length, 0)],
    ]),
    chart,
    card(null, table([
      ["Date", (day) => el("a", { href: link(day) }, day.date), "tight"],
      ["km", (day) => number(day.distance_km), "number"],
      ["Hours", (day) => number(day.driving_hours), "number wide"],
      ["Quality", (day) => grade(day.quality)],
      ["Why", (day) => t(day.reasons)],
    ], days)),
  );
  chart.append(bars(days, length, link, chart.firstChild.clientWidth));
}

function bars(days, length, link, width) {
  const [left, floor, top] = [44, 210, ceiling(Math.max(...days.map((day) => day.distance_km)))];
  const [slot, scale] = [(width - left) / length, 200 / top];
  const lines = [0, top / 2, top].flatMap((km) => [
    svg("line", { x1: left, x2: width, y1: floor - km * scale, y2: floor - km * scale }),
    svg("text", { x: left - 6, y: floor - km * scale + 4, "text-anchor": "end" }, number(km, top < 2 ? 1 : 0)),
  ]);
  const labels = Array.from({ length }, (_, n) => n + 1).filter((n) => slot > 20 || n % 5 === 1)
    .map((n) => svg("text", { x: left + (n - 0.5) * slot, y: floor + 16, "text-anchor": "middle" }, `${n}`));
  const columns = days.map((day) => {
    let y = floor;
    const kept = day.adjusted_km < 0 ? day.distance_km / (day.distance_km - day.adjusted_km) : 1; // km taken off shrink the rest
    const parts = METHODS.map((method) => {
      const height = Math.max(0, day[`${method}_km`]) * kept * scale;
      return svg("rect", { class: method, x: left + (Number(day.date.slice(8)) - 0.88) * slot, y: (y -= height), width: slot * 0.76, height });
    });
    return svg("a", { href: link(day) }, svg("title", {}, `${day.date}: ${number(day.distance_km)} ${t("km")}`), parts);
  });
  return svg("svg", { class: "chart", viewBox: `0 0 ${width} ${floor + 22}` }, lines, labels, columns);
}
