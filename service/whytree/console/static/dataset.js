// One dataset: reading it in another way, splitting it and deleting it.
import { Problem, api, el, figure, onSubmit } from "./core.js";
import { choose, datasetPage, upload, uploadAndOpen } from "./upload.js";

const heading = document.getElementById("dataset");
const { id } = heading.dataset;
const readAs = JSON.parse(heading.dataset.readAs);
const [choices, retype, split, deletion] = ["choices", "retype", "split", "delete"].map((name) => document.getElementById(name));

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

function readingOptions(types) {
  const { format, encoding, delimiter, quote, header_row, header_rows, keep_all, sheet, last_year, column_missing = {} } = readAs;
  const ofColumn = ([column, markers]) => markers.map((marker) => `${column}:${marker}`);
  const missing = Object.entries({ "*": readAs.missing, ...column_missing }).flatMap(ofColumn);
  const type = Object.entries(types).map((pair) => pair.join(":"));
  return { format, encoding, delimiter, quote, header_row, header_rows, keep_all, sheet, last_year, missing, type };
}

/** The further options under which the file gives this very dataset. Under its id, nothing is stored. */
async function conventionsOf(file) {
  // `read_as` does not say whether these two were stated or detected, and stating them reaches every column.
  const { decimal, date_order } = readAs;
  for (const stated of [{ decimal, date_order }, { decimal }, { date_order }, {}]) {
    try {
      await upload(file, { ...readingOptions(readAs.types), ...stated, name: id });
      return stated;
    } catch (problem) {
      if (![400, 409, 422].includes(problem.status)) throw problem;
    }
  }
  const detail = "This file does not hold this dataset. For a part of a split, correct the whole table and split it again.";
  throw new Problem({ detail, errors: [{ field: "file", message: detail }] });
}

retype.querySelector("table").addEventListener("change", () => {
  document.getElementById("correction").hidden = !changes().length;
  document.getElementById("changes").replaceChildren(...changes().map(describe));
  document.getElementById("correction").scrollIntoView({ block: "nearest" });
});
if (history.state?.file) choose(retype.elements.file, history.state.file);

onSubmit(retype, async () => {
  const [file] = retype.elements.file.files;
  const types = { ...readAs.types, ...Object.fromEntries(changes().map(({ column, type }) => [column, type])) };
  const options = { ...readingOptions(types), ...(await conventionsOf(file)), name: retype.elements.name.value };
  await uploadAndOpen(file, options);
});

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

let chosen = null;
choices.elements.file.addEventListener("change", () => choices.requestSubmit(chosen));
onSubmit(choices, async ({ submitter }) => {
  const picker = choices.elements.file;
  const file = history.state?.file ?? picker.files[0];
  chosen = submitter;
  if (!file) {
    picker.closest(".field").hidden = false;
    return picker.click();
  }
  const stated = history.state?.options ?? { ...readingOptions(readAs.types), ...(await conventionsOf(file)) };
  const options = withChoice(stated, JSON.parse(chosen.dataset.choice));
  const stem = heading.dataset.name.replace(/-corrected(-\d+)?$/, "").slice(0, 85);
  for (let turn = 1; ; turn++) {
    try {
      return await uploadAndOpen(file, { ...options, name: stem && `${stem}-corrected${turn > 1 ? `-${turn}` : ""}` });
    } catch (problem) {
      if (problem.status !== 409 || turn === MOST_NAMES_TRIED) throw problem;
    }
  }
});

onSubmit(split, async () => {
  const { stratify, order_by, group, seed } = split.elements;
  const shares = [...split.querySelectorAll("[data-part]")].filter((input) => input.valueAsNumber > 0);
  const total = shares.reduce((sum, input) => sum + input.valueAsNumber, 0);
  if (Math.abs(total - 100) > 0.5) throw new Problem({ detail: `The parts must add up to 100%, not ${figure(total)}%.` });
  const { datasets, warnings } = await api("POST", `/datasets/${id}/split`, {
    fractions: Object.fromEntries(shares.map((input) => [input.dataset.part, input.valueAsNumber / 100])),
    stratify: stratify.value || null,
    order_by: order_by.value || null,
    group: group.value || null,
    seed: seed.valueAsNumber,
  });
  const item = (part) => el("li", {}, el("a", { href: datasetPage(part) }, part.name ?? part.id), `: ${figure(part.rows)} rows`);
  const notices = warnings.map(({ message }) => el("li", { class: "notice" }, message));
  document.getElementById("parts").replaceChildren(...Object.values(datasets).map(item), ...notices);
});

onSubmit(deletion, async () => {
  if (!confirm(`Delete the dataset “${heading.textContent}”? This cannot be undone.`)) return;
  await api("DELETE", `/datasets/${id}`);
  location.assign("/console/datasets");
});
