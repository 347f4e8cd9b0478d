// Form fields for the parameters of an algorithm or a pruning method, as GET /algorithms describes them.
import { el } from "./core.js";

const DECIMAL = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;

/** A typed number. Any other text is passed on, so that the service refuses it and says why. */
function numberOrText(text) {
  return DECIMAL.test(text.trim()) && Number.isFinite(Number(text)) ? Number(text) : text;
}

function control(param) {
  const attributes = { name: `params.${param.name}`, "data-param": param.name, "data-type": param.type };
  const usual = String(param.default ?? "");
  const choices = param.type === "boolean" ? ["true", "false"] : param.choices;
  if (!choices?.length) {
    return el("input", { ...attributes, "data-default": usual, placeholder: usual || "not set", autocomplete: "off" });
  }
  const options = (usual ? choices : ["", ...choices]).map((value) =>
    el("option", { value }, value === usual ? `${value || "not set"} (default)` : value),
  );
  const select = el("select", { ...attributes, "data-default": usual }, ...options);
  select.value = usual;
  return select;
}

/** Replaces the container's content with a field for each parameter. */
export function paramFields(container, params) {
  container.classList.add("fields");
  container.replaceChildren(
    ...params.map((param) =>
      el(
        "label",
        { class: "field", title: param.range },
        el("span", {}, param.name),
        control(param),
        el("small", { class: "muted" }, param.meaning),
      ),
    ),
  );
}

/** The values inside the container that were changed from their defaults. */
export function readParams(container) {
  const params = {};
  for (const { value, dataset } of container.querySelectorAll("[data-param]")) {
    const read = { boolean: (text) => text === "true", choice: String }[dataset.type] ?? numberOrText;
    if (value.trim() && String(read(value)) !== dataset.default) params[dataset.param] = read(value);
  }
  return params;
}
