// Chooses the page from the address. A page gets `main`, its parameters, `about`, and a signal that fires when it is left.
import { get, request } from "./api.js";
import { button, el, fill, heading, note, problem } from "./dom.js";
import { address, link } from "./links.js";
import { customersPage } from "./pages/customers.js";
import { dayPage } from "./pages/day.js";
import { driverPage, driversPage } from "./pages/drivers.js";
import { fleetPage } from "./pages/fleet.js";
import { framesPage } from "./pages/frames.js";
import { importPage } from "./pages/import.js";
import { jobPage, jobsPage } from "./pages/jobs.js";
import { logPage } from "./pages/log.js";
import { monthPage } from "./pages/month.js";
import { portalPage } from "./pages/portal.js";
import { referencePage } from "./pages/reference.js";
import { registerPage } from "./pages/register.js";
import { signInFromAddress, signInPage, signOut } from "./pages/sign-in.js";
import { speedPage } from "./pages/speed.js";
import { statementPage } from "./pages/statement.js";
import { tripsPage } from "./pages/trips.js";
import { vehiclePage } from "./pages/vehicle.js";
import { zonesPage } from "./pages/zones.js";
import { language, switchLanguage, t } from "./words.js";

// Each is [page, its tab's label if it has a tab].
const SHARED = { job: [jobPage], vehicle: [vehiclePage], day: [dayPage], statement: [statementPage], "sign-in": [signInPage] };
const CUSTOMER = { "": [portalPage, "Overview"], jobs: [jobsPage, "Jobs"], trips: [tripsPage, "Trips"], ...SHARED };
const OFFICE = {
  "": [fleetPage, "Fleet"], jobs: [jobsPage, "Jobs"], trips: [tripsPage, "Trips"], drivers: [driversPage, "Drivers"], driver: [driverPage],
  month: [monthPage, "Month end"], import: [importPage, "Import"],
  log: [logPage, "Log"], register: [registerPage, "Register"], customers: [customersPage, "Customers"], zones: [zonesPage, "Zones"],
  speed: [speedPage, "Speed map"], api: [referencePage, "API"], frames: [framesPage], ...SHARED,
};
const BASIC_MS = 1500;
const [header, main] = ["header", "main"].map((tag) => document.querySelector(tag));
let [leaving, shown, known, hasTriedBasic] = [new AbortController(), null, null, false];

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [name, parameters] = address();
  const [isNew, isFirst] = [name !== shown, shown === null];
  document.documentElement.lang = language();
  main.ariaBusy = "true";
  if (isNew) fill(main, note("Loading…"));
  drawHeader((shown = name));
  try {
    known = await get("about", {}, signal);
    drawHeader(name);
    if (!Object.hasOwn(pages(), name)) throw new Error(t("There is no such page."));
    await pages()[name][0](main, parameters, known, signal);
  } catch (error) {
    if (signal.aborted) return;
    if (error.status === 401) {
      if (await answersBasic()) return show();
      if (signal.aborted) return;
      known = null;
      drawHeader(name);
      signInPage(main);
    } else fill(main, heading(t("This page cannot be shown")), problem(error, (error.status ?? 500) >= 500 && show));
  }
  main.ariaBusy = null;
  if (isNew && !isFirst && !main.contains(document.activeElement)) main.querySelector("h1")?.focus();
}

// A browser that a program drives answers a challenge for Basic with the password that it was given. With none it opens
// a prompt, which takes the keyboard until the request is given up. One more request gives the prompt time to close.
async function answersBasic() {
  if (!navigator.webdriver || hasTriedBasic) return false;
  hasTriedBasic = true;
  return request("api/v1/about", { waitMs: BASIC_MS, headers: {} }).catch(() => get("about")).then(() => true, () => false);
}

const pages = () => (known?.customer ? CUSTOMER : OFFICE);

function drawHeader(name) {
  const tabs = Object.entries(known ? pages() : {}).filter(([, [, label]]) => label);
  fill(header,
    el("strong", {}, "mileage"),
    el("nav", {}, tabs.map(([page, [, label]]) => link(page, {}, t(label), { "aria-current": page === name ? "page" : null }))),
    el("span", { class: "who" }, known?.customer ?? known?.who),
    known?.signed_in ? button("Sign out", signOut) : known && !known.may_correct && !known.customer && link("sign-in", {}, t("Sign in")),
    el("button", { "data-key": "language", lang: language() === "zh" ? "en" : "zh", onclick: () => (switchLanguage(), show()) }, language() === "zh" ? "English" : "中文"));
}

addEventListener("hashchange", show);
addEventListener("reload", show);
if (!(await signInFromAddress())) show();
