// One dataset: reading it in another way, and splitting it.
import { Problem, api, el, figure } from "./core.js";
import { notice, onSubmit } from "./forms.js";
import { datasetPage, uploadAndOpen } from "./upload.js";

const heading = document.getElementById("dataset");
const { id } = heading.dataset;
const readAs = JSON.parse(heading.dataset.readAs);
const [choices, retype, split] = ["choices", "retype", "split"].map((name) => document.getElementById(name));

const changes = () =>
  [...retype.querySelectorAll("[data-column]")]
    .filter((select) => select.value !== select.dataset.stored)
    .map((select) => ({ ...select.dataset, type: select.value }));

function describe({ column, stored, type }) {
  const change = `“${column}” goes from ${stored} to ${type}.`;
  if (stored !== "categorical" || type !== "numeric") return el("p", {}, change);
  const loss = "Numbers keep no leading zeros and only about 15 digits, so 007 and 7 become the same value.";
  return el("label", { class: "notice consent" }, el("input", { type: "checkbox", required: true }), `${change} ${loss} I accept that.`);
}

retype.querySelector("table").addEventListener("change", () => {
  const types = new Set(changes().map(({ type }) => type));
  document.getElementById("correction").hidden = !types.size;
  document.getElementById("changes").replaceChildren(...changes().map(describe));
  for (const field of retype.querySelectorAll("[data-for-type]")) field.hidden = !types.has(field.dataset.forType);
  document.getElementById("correction").scrollIntoView({ block: "nearest" });
});

async function retypeAndOpen(fields) {
  location.assign(datasetPage(await api("POST", `/datasets/${id}/retype`, fields)));
}

onSubmit(retype, () => {
  const given = (name) => retype.elements[name].value.trim() || undefined;
  return retypeAndOpen({
    types: Object.fromEntries(changes().map(({ column, type }) => [column, type])),
    ...Object.fromEntries(["name", "decimal", "date_order"].map((name) => [name, given(name)])),
    last_year: given("last_year") && Number(given("last_year")),
  });
});

/** The options under which the file was read, as far as the dataset tells. */
function readingOptions() {
  const { format, encoding, delimiter, quote, header_row, header_rows, keep_all, sheet, last_year, column_missing = {} } = readAs;
  const ofColumn = ([column, markers]) => markers.map((marker) => `${column}:${marker}`);
  const missing = Object.entries({ "*": readAs.missing, ...column_missing }).flatMap(ofColumn);
  const type = Object.entries(readAs.types).map((pair) => pair.join(":"));
  return { format, encoding, delimiter, quote, header_row, header_rows, keep_all, sheet, last_year, missing, type };
}

// What was found in one sheet, or beneath one header, does not hold for another.
const FOLLOWING = { sheet: ["header_row", "header_rows", "type"], delimiter: ["header_row", "header_rows"], header_row: ["header_rows"] };
const MOST_NAMES_TRIED = 20;

function withChoice(options, { option, value }) {
  const kept = Object.fromEntries(Object.entries(options).filter(([name]) => !FOLLOWING[option]?.includes(name)));
  const columnOf = (type) => type.slice(0, type.lastIndexOf(":"));
  if (option === "missing") return { ...kept, missing: [...kept.missing, value] };
  if (option === "type") return { ...kept, type: [...kept.type.filter((each) => columnOf(each) !== columnOf(value)), value] };
  return { ...kept, [option]: value };
}

/** The fields that make a choice about one column without the file, if it is such a choice. */
function asRetyping({ option, value }, column) {
  const type = { type: value.slice(value.lastIndexOf(":") + 1), decimal: "numeric", date_order: "date", last_year: "date" }[option];
  const setting = option === "type" ? {} : { [option]: option === "last_year" ? Number(value) : value };
  return type && { types: { [column]: type }, ...setting };
}

let chosen = null;
choices.elements.file.addEventListener("change", () => choices.requestSubmit(chosen));
onSubmit(choices, async ({ submitter }) => {
  const [picker, { choice, column }] = [choices.elements.file, JSON.parse((chosen = submitter).value)];
  const [file, retyping] = [history.state?.file ?? picker.files[0], asRetyping(choice, column)];
  if (!file && !retyping) {
    picker.closest(".field").hidden = false;
    return picker.click();
  }
  const stem = heading.dataset.name.replace(/-corrected(-\d+)?$/, "").slice(0, 85);
  for (let turn = 1; ; turn++) {
    const name = stem ? `${stem}-corrected${turn > 1 ? `-${turn}` : ""}` : undefined;
    try {
      if (!file) return await retypeAndOpen({ ...retyping, name });
      return await uploadAndOpen(file, { ...withChoice(history.state?.options ?? readingOptions(), choice), name });
    } catch (problem) {
      if (problem.status !== 409 || turn === MOST_NAMES_TRIED) throw problem;
    }
  }
});

onSubmit(split, async () => {
  const { stratify, order_by, group, seed, until } = split.elements;
  const shares = [...split.querySelectorAll("[data-part]")].filter((input) => input.valueAsNumber > 0);
  const total = shares.reduce((sum, input) => sum + input.valueAsNumber, 0);
  const end = until.value.trim();
  if (!end && Math.abs(total - 100) > 0.5) throw new Problem({ detail: `The parts must add up to 100%, not ${figure(total)}%.` });
  const fractions = Object.fromEntries(shares.map((input) => [input.dataset.part, input.valueAsNumber / 100]));
  const { datasets, warnings } = await api("POST", `/datasets/${id}/split`, {
    ...(end ? { parts: [{ name: "train", until: end }, { name: "test" }] } : { fractions }),
    stratify: (!end && stratify.value) || null,
    order_by: order_by.value || null,
    group: group.value || null,
    seed: seed.valueAsNumber,
  });
  const item = ([label, part]) => el("li", {}, el("a", { href: datasetPage(part) }, part.name ?? label), `: ${figure(part.rows)} rows`);
  const notices = warnings.map(({ message }) => el("li", {}, notice(message)));
  document.getElementById("parts").replaceChildren(...Object.entries(datasets).map(item), ...notices);
});
