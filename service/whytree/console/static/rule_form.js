// The form that makes one rule of a policy. Values go as they are typed, and the service reads them as a row's.

import { el } from "./core.js";

const ON_ANY = { "=": "is", in: "is one of", "not in": "is none of", missing: "is missing", present: "has a value" };
const ON_ORDERED = { "<": "is below", "<=": "is at most", ">": "is above", ">=": "is at least", between: "is in the range", "not between": "is outside the range" };
const TYPES = { categorical: "text", numeric: "a number", boolean: "yes or no", date: "a date", time: "a time" };

const field = (label, control) => el("label", { class: "field" }, el("span", {}, label), control);
const options = (pairs) => pairs.map(([value, text]) => el("option", { value }, text));
let nLists = 0;

/** One line of the form. Its `read` gives the condition, and the type of a column that is new. */
function conditionLine(columns) {
  const suggestions = el("datalist", { id: `values-${nLists++}` });
  const column = el("select", {}, options([["", "Choose…"], ...columns.map(([name], place) => [place, name]), ["new", "Another column…"]]));
  const [op, type, name] = [el("select"), el("select", {}, options(Object.entries(TYPES))), el("input")];
  const [value, high, list] = [el("input", { list: suggestions.id }), el("input"), el("textarea", { rows: 3 })];
  const orMissing = el("input", { type: "checkbox" });
  const parts = [
    [field("Column", column)],
    [field("Its name", name), () => column.value === "new"],
    [field("It holds", type), () => column.value === "new"],
    [field("Test", op)],
    [field("Value", value), () => !/^(in|not in|missing|present)$/.test(op.value)],
    [field("Up to and including", high), () => op.value.endsWith("between")],
    [field("Values, one on each line", list), () => op.value.endsWith("in")],
    [el("label", {}, orMissing, " or is missing"), () => !/^(missing|present)$/.test(op.value)],
  ];
  const line = el("div", { class: "inline condition" }, ...parts.map(([part]) => part), suggestions);
  const update = (event) => {
    if (!event || [column, type].includes(event.target)) {
      const chosen = columns[column.value]?.[1] ?? { type: type.value, values: [] };
      op.replaceChildren(...options(Object.entries(["categorical", "boolean"].includes(chosen.type) ? ON_ANY : { ...ON_ORDERED, ...ON_ANY })));
      suggestions.replaceChildren(...chosen.values.map((each) => el("option", { value: String(each) })));
    }
    parts[4][0].firstChild.textContent = op.value.endsWith("between") ? "Above" : "Value";
    for (const [part, isShown] of parts) part.hidden = isShown ? !isShown() : false;
  };
  line.addEventListener("change", update);
  update();
  line.read = () => {
    if (!column.value) return null;
    const listed = list.value.split("\n").map((each) => each.trim()).filter(Boolean);
    const values = op.value.endsWith("in") ? listed : op.value.endsWith("between") ? [value.value, high.value] : value.value;
    const [feature, kind] = column.value === "new" ? [name.value.trim(), type.value] : [columns[column.value][0], columns[column.value][1].type];
    const operands = parts.at(-1)[1]() ? { value: values, or_missing: orMissing.checked } : {};
    return { condition: { feature, op: op.value, ...operands }, type: kind, isNew: column.value === "new" };
  };
  return line;
}

export class RuleForm {
  constructor(form, columns) {
    Object.assign(this, { form, columns, lines: form.querySelector("#conditions") });
    form.querySelector("#add-condition").addEventListener("click", () => this.lines.appendChild(conditionLine(columns)).querySelector("select").focus());
    this.clear();
  }

  clear() {
    this.form.reset();
    this.form.querySelector("[data-after]").hidden = true;
    this.lines.replaceChildren(conditionLine(this.columns));
  }

  /** The rule, and the types to declare for it. */
  read() {
    const typed = (name) => this.form.elements[name]?.value.trim() || undefined;
    const lines = [...this.lines.children].map((line) => line.read()).filter(Boolean);
    const reason = (typed("code") || typed("text")) && { code: typed("code") ?? typed("name"), text: typed("text") ?? typed("name") };
    const declared = lines.filter(({ isNew, type }) => isNew || (type === "categorical" && this.form.elements.as_typed.checked));
    return {
      rule: { name: typed("name"), action: typed("action"), rule: typed("rule"), when: lines.map(({ condition }) => condition), reason },
      columns: Object.fromEntries(declared.map(({ condition, type }) => [condition.feature, type])),
    };
  }
}
