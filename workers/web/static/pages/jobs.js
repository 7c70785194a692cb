// Jobs with their progress, and one job with its stops and track. Both refresh themselves.
import { get, post, send } from "../api.js";
import {
  badge,
  card,
  el,
  figures,
  fill,
  heading,
  km,
  labelled,
  minute,
  note,
  number,
  problem,
  row,
  small,
  warning,
} from "../dom.js";
import { TIME, action } from "../forms.js";
import { downloads, go, goToOffset, link, tabs } from "../links.js";
import { colour, draw, frame, makeMap, mapBox, tip } from "../maps.js";
import { filters, vehicleFilter } from "../period.js";
import { pager, table } from "../tables.js";
import { t, wordFor } from "../words.js";

const REFRESH_MS = 15_000;
const STATUSES = ["active", "queued", "finished", "ended"];
const tabLabel = (status) => (status === "all" ? t("all") : wordFor(status));
const pathOf = (id) => `jobs/${encodeURIComponent(id)}`;
// A time of day, with its date only if that is not the date of `beside`.
const clock = (time, beside) => (time.slice(0, 10) === beside.slice(0, 10) ? time.slice(11, 16) : minute(time));
const range = (each) =>
  each.eta && small(`${clock(each.eta_earliest, each.eta)} – ${clock(each.eta_latest, each.eta)}`);
const doubts = (job) => [job.late && badge("POOR", t("late")), job.old_position && badge("FAIR", t("old position"))];
const saved = () => ({ said: t("Saved.") });

// For the fleet's table.
export const jobCell = (job) =>
  job && [
    link("job", { id: job.id }, job.id),
    " ",
    doubts(job),
    small(
      t("{km} km done", { km: number(job.done_km) }),
      job.eta && t("{km} km left", { km: number(job.left_km) }),
      job.eta && t("ETA {time}", { time: minute(job.eta).slice(5) }),
    ),
  ];

// Runs `load`, which draws, now and every so often. When it fails later, `content` is marked as out of date.
async function keepFresh(load, { trouble, content, signal }) {
  async function again() {
    try {
      await load();
      fill(trouble);
      content.className = "";
    } catch (error) {
      fill(trouble, problem(error, again));
      content.className = "stale";
    }
  }
  await load();
  const timer = setInterval(again, REFRESH_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
}

export async function jobsPage(main, { status = "active", vehicle, from, offset = 0 }, about, signal) {
  const wanted = { status: status === "all" ? null : status, vehicle, from };
  const trouble = el("div");
  const content = el("div");
  async function load() {
    const { items, next_offset } = await get("jobs", { ...wanted, limit: 100, offset }, signal);
    const jobs = items.length ? table(jobColumns(about), items) : note(t("No jobs match."));
    const paging = { offset: Number(offset), count: items.length, hasMore: next_offset !== null, turn: goToOffset };
    fill(content, card(null, jobs, pager(paging)));
  }
  await keepFresh(load, { trouble, content, signal });
  fill(
    main,
    heading(t("Jobs"), tabLabel(status), vehicle),
    row(
      filters(
        go,
        vehicleFilter(vehicle),
        labelled(t("From"), el("input", { name: "from", type: "date", value: from })),
      ),
      addAction(about),
      downloads("jobs", wanted),
    ),
    row(tabs([...STATUSES, "all"].map((name) => [tabLabel(name), { status: name, offset: null }, name === status]))),
    trouble,
    content,
  );
}

const nameCell = (about, job) => [
  link("job", { id: job.id }, job.id),
  " ",
  doubts(job),
  small(job.vehicle, !about.customer && job.customer),
];

function reachedCell({ stops, status }) {
  const reached = stops.filter((stop) => stop.arrived_at);
  return [`${reached.length} / ${stops.length}`, small(wordFor(status))];
}

const jobColumns = (about) => [
  [t("Job"), (job) => nameCell(about, job), "name"],
  [t("Start"), (job) => minute(job.started_at), "tight wide"],
  [t("Stops reached"), reachedCell, "wide"],
  [t("Done, km"), (job) => km(job.done_km), "number"],
  [t("Left, km"), (job) => number(job.left_km), "number wide"],
  [t("ETA or end"), (job) => [minute(job.eta ?? job.finished_at ?? ""), range(job)]],
];

// Reads "Shop 30.25, 120.16; Depot 30.27, 120.15".
function stopsOf(text) {
  const found = text
    .split(/[;；]/)
    .filter((each) => each.trim())
    .map((each) => /^(.*?)[\s,，]*(-?\d+(?:\.\d+)?)[\s,，]+(-?\d+(?:\.\d+)?)\s*$/.exec(each));
  if (found.includes(null)) throw new Error(t("Give each stop as in Depot 30.27, 120.15"));
  return found.map(([, name, lat, lon]) => ({ name: name.trim(), lat: Number(lat), lon: Number(lon) }));
}

async function addJob({ id, stops, ...given }) {
  const body = JSON.stringify({ ...given, stops: stopsOf(stops) });
  const { notice } = await send(`api/v1/${pathOf(id)}?only_new=true`, "PUT", body);
  location.hash = link("job", { id }, id).hash;
  return { ...saved(), notes: [notice].filter(Boolean) };
}

const addAction = (about) =>
  action(about, t("Add a job"), {
    fields: [
      ["id", t("Job"), { required: true, maxlength: 64 }],
      ["vehicle", t("Vehicle"), { required: true }],
      ["customer", t("Customer")],
      ["started_at", t("Start"), { ...TIME, required: true }],
      [
        "stops",
        t("Stops"),
        { required: true, hint: t("Each with its name, latitude and longitude, and a semicolon between two.") },
      ],
    ],
    submit: addJob,
  });

export async function jobPage(main, { id }, about, signal) {
  const trouble = el("div");
  const content = el("div");
  const summary = el("div");
  const stops = el("div");
  const box = mapBox("tall");
  let job, way, map, layers;
  function drawMap() {
    layers.clearLayers();
    draw(layers, way.features, () => ({ color: colour("odometer"), weight: 3 }));
    for (const [index, stop] of job.stops.entries()) {
      const color = stopColour(stop);
      L.circle([stop.lat, stop.lon], { radius: stop.radius_m, color, weight: 1, interactive: false }).addTo(layers);
      L.circleMarker([stop.lat, stop.lon], { radius: 4, color })
        .bindTooltip(tip(`${index + 1}`), { permanent: true, direction: "right", offset: [6, 0] })
        .addTo(layers);
    }
    Object.assign(box.dataset, { stops: job.stops.length, ways: way.features.length });
  }
  async function load() {
    job = await get(pathOf(id ?? "?"), {}, signal);
    way = await get(`${pathOf(id)}/track`, {}, signal, { isSlow: true });
    fill(summary, overview(job));
    fill(stops, table(stopColumns(job), job.stops));
    if (map) drawMap();
  }
  await keepFresh(load, { trouble, content, signal });
  fill(content, summary, el("div", { class: "beside even" }, card(null, box), card(t("Stops"), stops)));
  fill(main, heading(job.id, t("Job"), job.vehicle, job.customer), row(actions(about, job)), trouble, content);
  map = makeMap(box, about, signal);
  layers = L.layerGroup().addTo(map);
  frame(map, [...way.features, ...job.stops.map(asFeature)]);
  drawMap();
}

const asFeature = ({ lat, lon }) => ({ type: "Feature", geometry: { type: "Point", coordinates: [lon, lat] } });

function stopColour(stop) {
  if (stop.late) return colour("rejected");
  return colour(stop.arrived_at ? "gps" : "stop");
}

const statusBadges = ({ status, late }) => [
  badge(status === "finished" ? "GOOD" : "FAIR", wordFor(status)),
  " ",
  late && badge("POOR", t("late")),
];

const overview = (job) => [
  figures([
    [t("Status"), statusBadges(job)],
    [t("km done"), km(job.done_km)],
    job.eta && [t("km left, estimated"), number(job.left_km)],
    job.eta && [[t("ETA"), range(job)], minute(job.eta)],
    job.finished_at && [t("End"), minute(job.finished_at)],
  ]),
  job.old_position &&
    warning(t("The ETA is counted from the vehicle's last position, of {time}.", { time: minute(job.position_at) })),
  job.status === "active" && !job.eta && warning(t("There is no ETA, since the vehicle has reported no position.")),
];

function windowOf({ from, until }) {
  if (from && until) return `${minute(from)} – ${clock(until, from)}`;
  return from ? t("from {time}", { time: minute(from) }) : until && t("until {time}", { time: minute(until) });
}

const stopColumns = (job) => [
  [
    t("Stop"),
    (stop) => [`${job.stops.indexOf(stop) + 1} ${stop.name} `, stop.late && badge("POOR", t("late"))],
    "name",
  ],
  job.stops.some((stop) => stop.from || stop.until) && [t("Window"), windowOf],
  [
    t("Arrival"),
    (stop) => (stop.eta ? [t("ETA {time}", { time: minute(stop.eta) }), range(stop)] : minute(stop.arrived_at ?? "")),
  ],
  [t("Departure"), (stop) => stop.departed_at && clock(stop.departed_at, stop.arrived_at)],
];

function actions(about, job) {
  const change = (set) => post("jobs/update", { where: { ids: [job.id] }, set }).then(saved);
  return [
    action(about, t("Change"), {
      fields: [
        ["vehicle", t("Vehicle"), { required: true, value: job.vehicle }],
        ["customer", t("Customer"), { value: job.customer }],
      ],
      submit: change,
    }),
    !job.finished_at &&
      action(about, t("End the job"), {
        text: t("Its km stay, and the vehicle's next job begins."),
        fields: [["ended_at", t("Time"), { ...TIME, required: true }]],
        submit: change,
      }),
    job.status === "ended" && action(about, t("Open it again"), { submit: () => change({ ended_at: null }) }),
    action(about, t("Delete"), {
      text: t("The job is removed, which the log can undo. The vehicle's km stay."),
      submit: async () => {
        await send(`api/v1/${pathOf(job.id)}`, "DELETE");
        location.hash = "#/jobs";
        return { said: t("Deleted.") };
      },
      verb: t("Delete"),
    }),
  ];
}
