// Calling the server. Every address is relative to the page's own, so a proxy may put it under any prefix.
import { language, t } from "./words.js";

const QUICK_MS = 20_000;
const PATIENT_MS = 900_000;
const SLOW = /^(review|statements?|trips|odometers)$/;

export const query = (parameters) =>
  new URLSearchParams(Object.entries(parameters).flatMap(([name, value]) => [value].flat().filter((each) => (each ?? "") !== "").map((each) => [name, each])));

// A failure is an Error with a message for the user, and the reply's status if there was one.
export async function request(path, { signal, waitMs = PATIENT_MS, headers = { "Mileage-Page": "1" }, ...options } = {}, read = (reply) => reply.json()) {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), waitMs);
  let reply, body;
  try {
    reply = await fetch(new URL(path, location.origin + location.pathname), { ...options, headers, signal: AbortSignal.any([late.signal, signal ?? late.signal]) });
    body = reply.ok ? await read(reply) : await reply.json().catch(() => ({}));
  } catch {
    throw new Error(t(options.method ? "The server did not answer. Look in the log before you try again." : "The server does not answer."));
  } finally {
    clearTimeout(timer);
  }
  if (reply.ok) return body;
  throw Object.assign(new Error(body.error ? t(body.error) : t("The server answered with status {}.", reply.status)), { status: reply.status });
}

export const get = (path, parameters = {}, signal = null, isSlow = SLOW.test(path)) =>
  request(`api/v1/${path}?${query(parameters)}`, { signal, waitMs: isSlow ? PATIENT_MS : QUICK_MS });

export const send = (path, method, body, type = "application/json") =>
  request(path, { method, body, headers: { "Mileage-Page": "1", "Content-Type": type } }, (reply) => (reply.status === 204 ? null : reply.json()));

export const post = (path, body) => send(`api/v1/${path}`, "POST", JSON.stringify(body));
export const upload = (path, file, parameters) => send(`api/v1/${path}?${query(parameters)}`, "POST", file, "application/octet-stream");
export const fileLink = (path, parameters) => `api/v1/${path}?${query({ language: language(), ...parameters })}`;

// Fetched first, so that a failure is a message and not a file.
export async function save(link) {
  const [disposition, blob] = await request(link, {}, async (reply) => [reply.headers.get("Content-Disposition"), await reply.blob()]);
  const encoded = /filename\*=UTF-8''(.+)/.exec(disposition);
  saveAs(encoded ? decodeURIComponent(encoded[1]) : /filename="(.+?)"/.exec(disposition)[1], blob);
}

export function saveAs(name, blob) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
