// One day: the track, its speed and odometer, and how the figure was made.
import { METHODS, card, ceiling, el, figures, get, grade, note, number, pageLink, sum, svg, swatch, table } from "./dom.js";
import { colour, makeMap } from "./maps.js";
import { t } from "./words.js";

const GAP_MS = 600_000;

export async function dayPage(main, { vehicle, source, date }, about, signal) {
  const { day, features, series } = await get("track", { vehicle, source, date }, signal);
  const stretches = features.filter((feature) => feature.properties.method !== "rejected");
  const clock = (time) => (time.startsWith(date) ? time.slice(11, 16) : time.slice(5, 16).replace("T", " "));
  const [mapNode, speed, odometer] = [el("div", { class: "map" }), card("Speed, km/h"), card("Odometer, km")];
  const layers = new Map();
  const span = (stretch) => {
    const text = `${clock(stretch.properties.from)}–${clock(stretch.properties.to)}`;
    return stretch.geometry ? el("button", { class: "link", onclick: () => map.fitBounds(layers.get(stretch).getBounds()) }, text) : text;
  };
  const steps = table([
    ["Time", span],
    ["km", ({ properties }) => number(properties.km, 3), "number"],
    ["Method", ({ properties }) => [swatch(properties.method), el("small", {}, t(properties.reason))]],
  ], stretches);
  const drawn = features.filter((feature) => feature.geometry);
  const legend = el("div", { class: "row" }, [...METHODS.slice(0, 3), "rejected"].map((method) => swatch(method)));
  const back = pageLink("vehicle", { vehicle: day.vehicle, source: day.source, month: date.slice(0, 7) });
  main.replaceChildren(
    el("h1", {}, el("a", { href: back }, day.vehicle), el("small", {}, `${date} · ${day.source}`)),
    figures([[t("km"), number(day.distance_km, 3)], [t("hours driving"), number(day.driving_hours)],
      [t("points"), number(day.points, 0)], [t("Quality").toLowerCase(), grade(day.quality)]]),
    day.reasons.length ? el("p", { class: "reasons" }, t(day.reasons.join("; "))) : "",
    el("div", { class: "beside" },
      el("div", {}, drawn.length ? card(null, legend, mapNode) : card(null, note(day.distance_km ? "This day has no positions." : "The vehicle did not move.")), speed, odometer),
      el("div", {}, card("How the figure was made", stretches.length ? steps : note("The vehicle did not move.")), day.jt808.length ? comparison(day) : null)),
  );
  speed.append(chart(series, 1, about, speed.firstChild.clientWidth));
  odometer.append(chart(series, 2, about, odometer.firstChild.clientWidth));
  const map = drawn.length ? makeMap(mapNode, about, signal) : null;
  if (map) drawTrack(map, drawn, layers);
}

function drawTrack(map, features, layers) {
  const shapes = L.geoJSON(features, {
    style: ({ properties: { method } }) => method === "rejected" ? {} : { color: colour(method), weight: 3, dashArray: method === "guessed" ? "6 7" : null },
    pointToLayer: (_, place) => L.circleMarker(place, { radius: 2.5, stroke: false, fillColor: colour("rejected"), fillOpacity: 0.7 }),
    onEachFeature: (feature, layer) => {
      layers.set(feature, layer);
      layer.bindTooltip(() => el("span", {}, `${t(feature.properties.method)}: ${t(feature.properties.reason)}`), { sticky: true });
    },
  });
  // A spike may be a continent away, so only the road sets the view.
  const lines = shapes.getLayers().filter((layer) => layer.getBounds);
  map.fitBounds((lines.length ? L.featureGroup(lines) : shapes).getBounds(), { padding: [24, 24], maxZoom: 16 });
  shapes.addTo(map);
  for (const line of lines) line.bringToFront();
}

function comparison(day) {
  const km = sum(day.jt808, "gps_mileage_km");
  const difference = `${number(Math.abs(km - day.distance_km), 3)} ${t("km")} ${t(km < day.distance_km ? "less than the figure above" : "more than the figure above")}`;
  const causes = Object.entries({ long_gap_segments: "long gaps were left out", bad_jump_segments: "jumps were left out", out_of_order_points: "late points were ignored" })
    .filter(([name]) => sum(day.jt808, name)).map(([name, text]) => el("li", {}, `${number(sum(day.jt808, name), 0)} ${t(text)}`));
  return card("The JT808 table", el("p", {}, el("b", {}, `${number(km, 3)} ${t("km")}`), ` · ${difference}`),
    note("It adds up straight lines between points in the order they arrived, parked drift included. It uses no odometer and nothing between days."),
    el("ul", {}, causes));
}

function chart(series, column, about, width) {
  const known = series.filter((row) => row[column] !== null);
  if (known.length < 2) return note("Nothing was reported.");
  const values = known.map((row) => row[column]);
  const low = column === 1 ? 0 : Math.floor(Math.min(...values));
  const [range, start, end, left] = [ceiling(Math.max(...values) - low), series[0][0], series.at(-1)[0], 62];
  const x = (time) => left + ((time - start) / (end - start || 1)) * (width - left - 18);
  const y = (value) => 100 - ((value - low) / range) * 92;
  const path = known.map((row, n) => `${n && row[0] - known[n - 1][0] < GAP_MS ? "L" : "M"}${x(row[0]).toFixed(1)} ${y(row[column]).toFixed(1)}h0`);
  const clock = new Intl.DateTimeFormat("en-GB", { timeZone: about.timezone, hour: "2-digit", minute: "2-digit" });
  return svg("svg", { class: "chart", viewBox: `0 0 ${width} 122` },
    [low, low + range].flatMap((value) => [
      svg("line", { x1: left, x2: x(end), y1: y(value), y2: y(value) }),
      svg("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, number(value, 0)),
    ]),
    [0, 1, 2, 3, 4].map((n) => start + ((end - start) * n) / 4).map((time) => svg("text", { x: x(time), y: 117, "text-anchor": "middle" }, clock.format(time))),
    svg("path", { d: path.join("") }));
}
