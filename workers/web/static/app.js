// Chooses the page from the address.
// A page gets `main`, its parameters, `about`, and a signal that fires when it is left.
import { get, request } from "./api.js";
import { button, el, fill, heading, note, problem } from "./dom.js";
import { address, link } from "./links.js";
import { customersPage } from "./pages/customers.js";
import { dayPage } from "./pages/day.js";
import { driverPage, driversPage } from "./pages/drivers.js";
import { findingsPage } from "./pages/findings.js";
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
import { LANGUAGE, switchLanguage, t } from "./words.js";

// The pages by their name in the address. `tab` is the label of a page's tab, if it has one.
const SHARED = {
  job: { draw: jobPage },
  vehicle: { draw: vehiclePage },
  day: { draw: dayPage },
  statement: { draw: statementPage },
  "sign-in": { draw: signInPage },
};
const CUSTOMER = {
  "": { draw: portalPage, tab: t("Overview") },
  jobs: { draw: jobsPage, tab: t("Jobs") },
  trips: { draw: tripsPage, tab: t("Trips") },
  ...SHARED,
};
const OFFICE = {
  "": { draw: fleetPage, tab: t("Fleet") },
  findings: { draw: findingsPage, tab: t("Findings") },
  jobs: { draw: jobsPage, tab: t("Jobs") },
  trips: { draw: tripsPage, tab: t("Trips") },
  drivers: { draw: driversPage, tab: t("Drivers") },
  driver: { draw: driverPage },
  month: { draw: monthPage, tab: t("Month end") },
  import: { draw: importPage, tab: t("Import") },
  log: { draw: logPage, tab: t("Log") },
  register: { draw: registerPage, tab: t("Register") },
  customers: { draw: customersPage, tab: t("Customers") },
  zones: { draw: zonesPage, tab: t("Zones") },
  speed: { draw: speedPage, tab: t("Speed map") },
  api: { draw: referencePage, tab: t("API") },
  frames: { draw: framesPage },
  ...SHARED,
};
const BASIC_MS = 1500;
const header = document.querySelector("header");
const main = document.querySelector("main");

let leaving = new AbortController();
let shownName = null;
let about = null; // what the server says of itself and of the user, once it has answered
let hasTriedBasic = false;

async function show() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const { page: name, parameters } = address();
  const isNew = name !== shownName;
  const isFirst = shownName === null;
  shownName = name;
  main.ariaBusy = "true";
  if (isNew) fill(main, note(t("Loading…")));
  drawHeader(name);
  try {
    about = await get("about", {}, signal);
    drawHeader(name);
    if (!Object.hasOwn(pages(), name)) throw new Error(t("There is no such page."));
    await pages()[name].draw(main, parameters, about, signal);
  } catch (error) {
    if (signal.aborted) return;
    if (error.status === 401) {
      if (await answersBasic()) return show();
      if (signal.aborted) return;
      about = null;
      drawHeader(name);
      signInPage(main);
    } else {
      const mayPass = (error.status ?? 500) >= 500;
      fill(main, heading(t("This page cannot be shown")), problem(error, mayPass && show));
    }
  }
  main.ariaBusy = null;
  if (isNew && !isFirst && !main.contains(document.activeElement)) main.querySelector("h1")?.focus();
}

// A browser that a program drives answers a challenge for Basic with the password that it was given. With none it opens
// a prompt, which takes the keyboard until the request is given up. One more request gives the prompt time to close.
async function answersBasic() {
  if (!navigator.webdriver || hasTriedBasic) return false;
  hasTriedBasic = true;
  try {
    await request("api/v1/about", { waitMs: BASIC_MS, headers: {} }).catch(() => get("about"));
    return true;
  } catch {
    return false;
  }
}

const pages = () => (about?.customer ? CUSTOMER : OFFICE);

function drawHeader(name) {
  const who = el("span", { class: "who" }, about?.customer ?? about?.who);
  fill(header, el("strong", {}, "mileage"), navigation(name), who, signInOrOut(), languageButton());
}

function navigation(current) {
  const links = [];
  for (const [name, { tab }] of Object.entries(about ? pages() : {})) {
    if (tab) links.push(link(name, {}, tab, { "aria-current": name === current ? "page" : null }));
  }
  return el("nav", {}, links);
}

function signInOrOut() {
  if (!about) return null;
  if (about.signed_in) return button(t("Sign out"), signOut);
  if (about.may_correct || about.customer) return null;
  return link("sign-in", {}, t("Sign in"));
}

function languageButton() {
  const other = LANGUAGE === "zh" ? { lang: "en", name: "English" } : { lang: "zh", name: "中文" };
  return el("button", { "data-key": "language", lang: other.lang, onclick: switchLanguage }, other.name);
}

document.documentElement.lang = LANGUAGE;
addEventListener("hashchange", show);
addEventListener("reload", show);
if (!(await signInFromAddress())) show();
