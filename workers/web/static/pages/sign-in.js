// Signing in with a token, which the server trades for a session. The page keeps neither.
import { send } from "../api.js";
import { card, el, fill, heading, note, problem } from "../dom.js";
import { field, form } from "../forms.js";
import { address } from "../links.js";
import { t } from "../words.js";

const signIn = (token) => send("session", "POST", JSON.stringify({ token }));

export function signInPage(main) {
  async function submit({ token }) {
    await signIn(token);
    if (address().page === "sign-in") location.hash = "#/";
    else dispatchEvent(new Event("reload"));
  }
  const token = field(["token", t("Token"), { type: "password", required: true, autocomplete: "current-password" }]);
  const content = card(
    null,
    form(submit, token, el("button", { class: "main" }, t("Sign in"))),
    note(t("Ask whoever runs this server for a token. This makes one for a clerk:")),
    el("pre", {}, "mileage token create NAME --role clerk"),
  );
  fill(main, el("div", { class: "narrow" }, heading(t("Sign in")), content));
  token.querySelector("input").focus();
}

export const signOut = () =>
  send("session", "DELETE").then(
    () => location.replace(location.origin + location.pathname),
    (error) => document.querySelector("main").prepend(problem(error)),
  );

// An address such as https://user:TOKEN@host/ signs in, and is then replaced by one without the token.
export async function signInFromAddress() {
  const given = new URL(document.baseURI);
  if (!(given.username || given.password)) return false;
  await signIn(decodeURIComponent(given.password || given.username)).catch(() => {}); // the sign-in page follows
  location.replace(location.origin + location.pathname + location.hash);
  return true;
}
