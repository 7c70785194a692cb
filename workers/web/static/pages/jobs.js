// Jobs with their progress, and one job with its stops and track. Both refresh themselves.
import { get, post, send } from "../api.js";
import { badge, card, el, figures, fill, heading, km, labelled, minute, note, number, problem, row, small, warning } from "../dom.js";
import { TIME, action } from "../forms.js";
import { downloads, go, link, tabs } from "../links.js";
import { colour, draw, frame, makeMap, mapBox, tip } from "../maps.js";
import { filters } from "../period.js";
import { pager, table } from "../tables.js";
import { t } from "../words.js";

const REFRESH_MS = 15_000;
const STATUSES = ["active", "queued", "finished", "ended"];
const pathOf = (id) => `jobs/${encodeURIComponent(id)}`;
const clock = (time, beside) => (time.slice(0, 10) === beside.slice(0, 10) ? time.slice(11, 16) : minute(time));
const range = (each) => each.eta && small(`${clock(each.eta_earliest, each.eta)} – ${clock(each.eta_latest, each.eta)}`);
const doubts = (job) => [job.late && badge("POOR", "late"), job.old_position && badge("FAIR", "old position")];
const saved = () => ({ said: t("Saved.") });

// For the fleet's table.
export const jobCell = (job) => job && [
  link("job", { id: job.id }, job.id), " ", doubts(job),
  small(t("{} km done", number(job.done_km)), job.eta && t("{} km left", number(job.left_km)), job.eta && t("ETA {}", minute(job.eta).slice(5))),
];

// `load` draws. When it fails, what is on screen is marked as out of date.
async function refreshing(load, trouble, content, signal) {
  async function again() {
    await load().then(() => (fill(trouble), (content.className = "")), (error) => {
      fill(trouble, problem(error, again));
      content.className = "stale";
    });
  }
  await load();
  const timer = setInterval(again, REFRESH_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
}

export async function jobsPage(main, { status = "active", vehicle, from, offset = 0 }, about, signal) {
  const [wanted, trouble, content] = [{ status: status === "all" ? null : status, vehicle, from }, el("div"), el("div")];
  await refreshing(async () => {
    const { items, next_offset } = await get("jobs", { ...wanted, limit: 100, offset }, signal);
    fill(content, card(null, items.length ? table(jobColumns(about), items) : note("No jobs match."),
      pager(Number(offset), items.length, next_offset !== null, null, (next) => go({ offset: next || null }))));
  }, trouble, content, signal);
  fill(main, heading(t("Jobs"), t(status), vehicle),
    row(filters(go, labelled("Vehicle", el("input", { name: "vehicle", value: vehicle, placeholder: t("all") })), labelled("From", el("input", { name: "from", type: "date", value: from }))),
      adding(about), downloads("jobs", wanted)),
    row(tabs([...STATUSES, "all"].map((name) => [t(name), { status: name, offset: null }, name === status]))), trouble, content);
}

const jobColumns = (about) => [
  ["Job", (job) => [link("job", { id: job.id }, job.id), " ", doubts(job), small(job.vehicle, !about.customer && job.customer)], "name"],
  ["Start", (job) => minute(job.started_at), "tight wide"],
  ["Stops reached", (job) => [`${job.stops.filter((stop) => stop.arrived_at).length} / ${job.stops.length}`, small(t(job.status))], "wide"],
  ["Done, km", (job) => km(job.done_km), "number"],
  ["Left, km", (job) => number(job.left_km), "number wide"],
  ["ETA or end", (job) => [minute(job.eta ?? job.finished_at ?? ""), range(job)]],
];

function stopsOf(text) {
  const found = text.split(/[;；]/).filter((each) => each.trim()).map((each) => /^(.*?)[\s,，]*(-?\d+(?:\.\d+)?)[\s,，]+(-?\d+(?:\.\d+)?)\s*$/.exec(each));
  if (found.includes(null)) throw new Error(t("Give each stop as in {}", "Depot 30.27, 120.15"));
  return found.map(([, name, lat, lon]) => ({ name: name.trim(), lat: Number(lat), lon: Number(lon) }));
}

const adding = (about) => action(about, "Add a job", null, [
  ["id", "Job", { required: true, maxlength: 64 }], ["vehicle", "Vehicle", { required: true }], ["customer", "Customer"], ["started_at", "Start", { ...TIME, required: true }],
  ["stops", "Stops", { required: true, hint: "Each with its name, latitude and longitude, and a semicolon between two." }],
], async ({ id, stops, ...given }) => {
  const { notice } = await send(`api/v1/${pathOf(id)}?only_new=true`, "PUT", JSON.stringify({ ...given, stops: stopsOf(stops) }));
  location.hash = link("job", { id }, id).hash;
  return { ...saved(), notes: [notice].filter(Boolean) };
});

export async function jobPage(main, { id }, about, signal) {
  const [trouble, content, summary, stops, box] = [el("div"), el("div"), el("div"), el("div"), mapBox("tall")];
  let job, way, map, layers;
  function drawMap() {
    layers.clearLayers();
    draw(layers, way.features, () => ({ color: colour("odometer"), weight: 3 }));
    for (const [index, stop] of job.stops.entries()) {
      const color = colour(stop.late ? "rejected" : stop.arrived_at ? "gps" : "stop");
      L.circle([stop.lat, stop.lon], { radius: stop.radius_m, color, weight: 1, interactive: false }).addTo(layers);
      L.circleMarker([stop.lat, stop.lon], { radius: 4, color }).bindTooltip(tip(`${index + 1}`), { permanent: true, direction: "right", offset: [6, 0] }).addTo(layers);
    }
    Object.assign(box.dataset, { stops: job.stops.length, ways: way.features.length });
  }
  await refreshing(async () => {
    job = await get(pathOf(id ?? "?"), {}, signal);
    way = await get(`${pathOf(id)}/track`, {}, signal, true);
    fill(summary, overview(job));
    fill(stops, table(stopColumns(job), job.stops));
    if (map) drawMap();
  }, trouble, content, signal);
  fill(content, summary, el("div", { class: "beside even" }, card(null, box), card("Stops", stops)));
  fill(main, heading(job.id, t("Job"), job.vehicle, job.customer), row(actions(about, job)), trouble, content);
  layers = L.layerGroup().addTo((map = makeMap(box, about, signal)));
  frame(map, [...way.features, ...job.stops.map((stop) => ({ type: "Feature", geometry: { type: "Point", coordinates: [stop.lon, stop.lat] } }))]);
  drawMap();
}

const overview = (job) => [
  figures([
    [t("Status"), [badge(job.status === "finished" ? "GOOD" : "FAIR", job.status), " ", job.late && badge("POOR", "late")]], [t("km done"), km(job.done_km)],
    job.eta && [t("km left, estimated"), number(job.left_km)], job.eta && [[t("ETA"), range(job)], minute(job.eta)], job.finished_at && [t("End"), minute(job.finished_at)],
  ]),
  job.old_position && warning("The ETA is counted from the vehicle's last position, of {}.", minute(job.position_at)),
  job.status === "active" && !job.eta && warning("There is no ETA, since the vehicle has reported no position."),
];

function windowOf({ from, until }) {
  if (from && until) return `${minute(from)} – ${clock(until, from)}`;
  return from ? t("from {}", minute(from)) : until && t("until {}", minute(until));
}

const stopColumns = (job) => [
  ["Stop", (stop) => [`${job.stops.indexOf(stop) + 1} ${stop.name} `, stop.late && badge("POOR", "late")], "name"],
  job.stops.some((stop) => stop.from || stop.until) && ["Window", windowOf],
  ["Arrival", (stop) => (stop.eta ? [t("ETA {}", minute(stop.eta)), range(stop)] : minute(stop.arrived_at ?? ""))],
  ["Departure", (stop) => stop.departed_at && clock(stop.departed_at, stop.arrived_at)],
];

function actions(about, job) {
  const change = (set) => post("jobs/update", { where: { ids: [job.id] }, set }).then(saved);
  return [
    action(about, "Change", null, [["vehicle", "Vehicle", { required: true, value: job.vehicle }], ["customer", "Customer", { value: job.customer }]], change),
    !job.finished_at && action(about, "End the job", t("Its km stay, and the vehicle's next job begins."), [["ended_at", "Time", { ...TIME, required: true }]], change),
    job.status === "ended" && action(about, "Open it again", null, [], () => change({ ended_at: null })),
    action(about, "Delete", t("The job goes for good. The vehicle's km stay."), [], async () => {
      await send(`api/v1/${pathOf(job.id)}`, "DELETE");
      location.hash = "#/jobs";
      return { said: t("Deleted.") };
    }, "Delete"),
  ];
}
