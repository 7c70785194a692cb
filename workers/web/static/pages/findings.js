// What needs a person now, whatever its month. Notifications link to this page.
import { get } from "../api.js";
import { card, fill, heading } from "../dom.js";
import { findingList, heldTerminalsCard } from "../findings.js";
import { t } from "../words.js";
import { signInToChange } from "./import.js";

export async function findingsPage(main, parameters, about, signal) {
  const findings = await get("findings", {}, signal);
  const held = await heldTerminalsCard(about, findings.items, signal);
  fill(main, heading(t("Findings")), signInToChange(about), card(null, findingList(about, findings)), held);
}
