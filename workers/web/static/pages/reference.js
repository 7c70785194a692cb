// The API's reference, drawn from its OpenAPI document, which is in English.
import { request } from "../api.js";
import { el, fill, heading, row, small } from "../dom.js";
import { table } from "../tables.js";
import { t } from "../words.js";

const COLUMNS = [
  [
    t("Parameter"),
    (parameter) => [el("code", {}, parameter.name), small(parameter.required && t("required"))],
    "tight",
  ],
  [t("Meaning"), (parameter) => el("span", { lang: "en" }, parameter.description)],
];

export async function referencePage(main, _, __, signal) {
  const { paths, components } = await request("openapi.json", { signal });
  const resolved = (schema) => (schema?.$ref ? components.schemas[schema.$ref.split("/").at(-1)] : schema);

  function example(given) {
    const schema = resolved(given);
    if (schema.examples || schema.enum || schema.const) return schema.const ?? (schema.examples ?? schema.enum)[0];
    if (schema.anyOf) return example(schema.anyOf[0]);
    if (schema.properties) {
      return Object.fromEntries(schema.required.map((name) => [name, example(schema.properties[name])]));
    }
    if (schema.items) return [example(schema.items)];
    return schema.type === "boolean" ? false : "…";
  }

  function fields(route) {
    const body = resolved(route.requestBody?.content["application/json"]?.schema);
    return Object.entries(body?.properties ?? {}).map(([name, { description }]) => ({
      name,
      description,
      required: body.required?.includes(name),
    }));
  }

  function section(path, method, route) {
    const rows = [...(route.parameters ?? []), ...fields(route)];
    const [, reply] = Object.entries(route.responses[200].content).find(([type]) => type.endsWith("json"));
    const exampleReply = el("pre", { tabindex: 0 }, JSON.stringify(example(reply.schema), null, 2));
    return el(
      "section",
      {},
      el("h2", {}, `${method.toUpperCase()} ${path}`),
      el("p", { lang: "en" }, route.summary),
      rows.length > 0 && table(COLUMNS, rows),
      el("details", {}, el("summary", {}, t("An example reply")), exampleReply),
    );
  }

  const routes = [];
  for (const [path, methods] of Object.entries(paths)) {
    for (const [method, route] of Object.entries(methods)) routes.push(section(path, method, route));
  }
  fill(main, heading("API"), row(el("a", { href: "openapi.json" }, "openapi.json")), routes);
}
