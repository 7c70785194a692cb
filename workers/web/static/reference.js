// The API's reference, drawn from its OpenAPI document.
import { card, el, table } from "./dom.js";
import { t } from "./words.js";

export async function referencePage(main, _, __, signal) {
  const { paths, components } = await (await fetch("openapi.json", { signal })).json();
  const columns = [
    ["Parameter", (parameter) => [el("code", {}, parameter.name), parameter.required ? el("small", {}, t("required")) : null], "tight"],
    ["Meaning", (parameter) => parameter.description ?? ""],
  ];
  const fields = (route) => {
    const body = components.schemas[route.requestBody?.content["application/json"].schema.$ref?.split("/").at(-1)];
    return Object.entries(body?.properties ?? {}).map(([name, { description }]) => ({ name, description, required: body.required?.includes(name) }));
  };
  const routes = Object.entries(paths).flatMap(([path, methods]) => Object.entries(methods).map(([method, route]) => {
    const rows = [...route.parameters ?? [], ...fields(route)];
    return card(`${method.toUpperCase()} ${path}`, el("p", {}, route.summary), rows.length ? table(columns, rows) : null);
  }));
  main.replaceChildren(el("h1", {}, "API", el("small", {}, el("a", { href: "openapi.json" }, "openapi.json"))), ...routes);
}
