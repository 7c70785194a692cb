// The zones, on a map.
import { get, post, upload } from "../api.js";
import { card, el, fill, heading, note, number, row } from "../dom.js";
import { REASON, action, chosenFile } from "../forms.js";
import { chooser, drawZones, frame, highlighter, makeMap, mapBox } from "../maps.js";
import { listing } from "../tables.js";
import { t } from "../words.js";
import { signInToChange } from "./import.js";

export async function zonesPage(main, _, about, signal) {
  const { features } = await get("zones", { format: "geojson" }, signal);
  const box = mapBox("tall");
  const load = action(about, t("Upload zones"), {
    text: t("GeoJSON polygons, each with the property name."),
    fields: [
      ["file", t("File"), { type: "file", required: true }],
      ["replace", t("Remove the zones that are not in it"), { type: "checkbox" }],
      REASON,
    ],
    submit: (given, node) => upload("zones", chosenFile(node), given),
    verb: t("Upload"),
  });
  const columns = [
    [t("Zone"), (zone) => chooser(zone, zone.properties.name, (...chosen) => highlight(...chosen)), "name"],
    [t("Vertices"), (zone) => number(zone.properties.vertices, 0), "number"],
    about.may_correct && [t("Actions"), (zone) => removeAction(about, zone.properties.name), "actions"],
  ];
  fill(
    main,
    heading(t("Zones")),
    signInToChange(about) || row(load),
    features.length
      ? el("div", { class: "beside" }, card(null, box), card(null, listing(columns, features)))
      : card(null, note(t("No zones yet. With them, km can be reported and priced by zone."))),
  );
  if (!features.length) return;
  const map = makeMap(box, about, signal);
  const highlight = highlighter(map);
  frame(map, features);
  drawZones(map, features);
}

const removeAction = (about, name) =>
  action(about, t("Remove"), {
    text: name,
    fields: [REASON],
    submit: (given) => post("zones/remove", { name, ...given }),
    verb: t("Remove"),
  });
