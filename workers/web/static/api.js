// Calling the server. Every address is relative to the page's own, so a proxy may put it under any prefix.
import { LANGUAGE, t } from "./words.js";

const QUICK_MS = 20_000;
const PATIENT_MS = 900_000;
const SLOW = /^(findings|review|statements?|trips|odometers)$/;

// The query of an address. A list repeats its name, and an empty value is left out.
export function query(parameters) {
  const found = new URLSearchParams();
  for (const [name, given] of Object.entries(parameters)) {
    for (const value of [given].flat()) {
      if ((value ?? "") !== "") found.append(name, value);
    }
  }
  return found;
}

// Gives what `read` makes of the reply. A failure is an Error with a message for the user, and any reply's `status`.
export async function request(
  path,
  { signal, waitMs = PATIENT_MS, headers = { "Mileage-Page": "1" }, ...options } = {},
  read = (reply) => reply.json(),
) {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), waitMs);
  let reply, body;
  try {
    reply = await fetch(new URL(path, location.origin + location.pathname), {
      ...options,
      headers: { ...headers, "Mileage-Language": LANGUAGE },
      signal: AbortSignal.any([late.signal, signal ?? late.signal]),
    });
    body = reply.ok ? await read(reply) : await reply.json().catch(() => ({}));
  } catch {
    const mayHaveChangedSomething = Boolean(options.method);
    if (mayHaveChangedSomething) throw new Error(t("The server did not answer. Look in the log before you try again."));
    throw new Error(t("The server does not answer."));
  } finally {
    clearTimeout(timer);
  }
  if (reply.ok) return body;
  const message = body.error ?? t("The server answered with status {status}.", { status: reply.status });
  throw failure(message, reply.status);
}

export const failure = (message, status) => Object.assign(new Error(message), { status });

export function get(path, parameters = {}, signal = null, { isSlow = SLOW.test(path) } = {}) {
  const waitMs = isSlow ? PATIENT_MS : QUICK_MS;
  return request(`api/v1/${path}?${query(parameters)}`, { signal, waitMs });
}

export function send(path, method, body, type = "application/json") {
  const headers = { "Mileage-Page": "1", "Content-Type": type };
  const read = (reply) => (reply.status === 204 ? null : reply.json());
  return request(path, { method, body, headers }, read);
}

export const post = (path, body) => send(`api/v1/${path}`, "POST", JSON.stringify(body));
export const upload = (path, file, parameters) =>
  send(`api/v1/${path}?${query(parameters)}`, "POST", file, "application/octet-stream");
export const fileLink = (path, parameters) => `api/v1/${path}?${query({ language: LANGUAGE, ...parameters })}`;

// Downloads a file. It is fetched first, so that a failure is a message and not a file.
export async function save(link) {
  async function read(reply) {
    return { disposition: reply.headers.get("Content-Disposition"), blob: await reply.blob() };
  }
  const { disposition, blob } = await request(link, {}, read);
  saveAs(fileName(disposition), blob);
}

function fileName(disposition) {
  const encoded = /filename\*=UTF-8''(.+)/.exec(disposition);
  if (encoded) return decodeURIComponent(encoded[1]);
  return /filename="(.+?)"/.exec(disposition)[1];
}

export function saveAs(name, blob) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
