// The zones, on a map.
import { get, post, upload } from "../api.js";
import { card, el, fill, heading, note, number, row } from "../dom.js";
import { REASON, action } from "../forms.js";
import { chooser, drawZones, frame, highlighter, makeMap, mapBox } from "../maps.js";
import { listing } from "../tables.js";
import { t } from "../words.js";
import { signInToChange } from "./import.js";

export async function zonesPage(main, _, about, signal) {
  const { features } = await get("zones", { format: "geojson" }, signal);
  const box = mapBox("tall");
  const load = action(about, "Upload zones", t("GeoJSON polygons, each with the property name."),
    [["file", "File", { type: "file", required: true }], ["replace", "Remove the zones that are not in it", { type: "checkbox" }], REASON],
    (given, { file }) => upload("zones", file.files[0], given), "Upload");
  fill(main, heading(t("Zones")), signInToChange(about) || row(load),
    features.length ? el("div", { class: "beside" }, card(null, box), card(null, listing([
      ["Zone", (zone) => chooser(zone, zone.properties.name, (...chosen) => highlight(...chosen)), "name"],
      ["Vertices", (zone) => number(zone.properties.vertices, 0), "number"],
      about.may_correct && ["Actions", ({ properties: { name } }) => action(about, "Remove", name, [REASON], (given) => post("zones/remove", { name, ...given }), "Remove"), "actions"],
    ], features))) : card(null, note("No zones yet. With them, km can be reported and priced by zone.")));
  if (!features.length) return;
  const map = makeMap(box, about, signal);
  const highlight = highlighter(map);
  frame(map, features);
  drawZones(map, features);
}
