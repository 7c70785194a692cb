// The API's reference, drawn from its OpenAPI document.
import { card, el, table } from "./dom.js";
import { t } from "./words.js";

export async function referencePage(main, _, __, signal) {
  const { paths } = await (await fetch("openapi.json", { signal })).json();
  const columns = [
    ["Parameter", (parameter) => [el("code", {}, parameter.name), parameter.required ? el("small", {}, t("required")) : null], "tight"],
    ["Meaning", (parameter) => parameter.description ?? ""],
  ];
  const routes = Object.entries(paths).map(([path, { get }]) =>
    card(`GET ${path}`, el("p", {}, get.summary), get.parameters ? table(columns, get.parameters) : null));
  main.replaceChildren(el("h1", {}, "API", el("small", {}, el("a", { href: "openapi.json" }, "openapi.json"))), ...routes);
}
