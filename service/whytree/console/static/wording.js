// The service words its messages for programs. This says the same in the terms of the pages.

// What the pages call the fields of requests and the options for reading a file.
const LABELS = {
  allow_absent: "Absent columns count as missing",
  approximate: "Approximate",
  class_weights: "Class weights",
  costs: "Costs",
  cutoff: "Cutoff",
  date_order: "Date order",
  decimal: "Decimal mark",
  delimiter: "Delimiter",
  encoding: "Encoding",
  features: "Features",
  fixed: "Cannot change",
  folds: "Folds",
  force: "Every caller is ready for this change",
  format: "Format",
  group: "Group",
  header_row: "Header row",
  header_rows: "Rows of header",
  ignore: "Features",
  keep_all: "Notes and totals",
  last_year: "Last year",
  like: "Settings",
  missing: "Also means missing",
  monotone: "Monotone features",
  name: "Name",
  ordered: "Ordered categories",
  positive_class: "Positive class",
  quote: "Quotes",
  record_decisions: "Recording",
  sheet: "Sheet",
  task: "Task",
  type: "Column types",
  validation: "Validation set",
  validation_fraction: "Hold out",
  weight: "Row weights",
  weight_is_count: "A weight is",
};
const VALUES = { dmy: "day first", mdy: "month first", true: "keep as data", '"': "only double", ",": "comma", ".": "point" };
const PAGES = { evaluate: "the page Evaluations", policy: "the page Policy", score: "the page Score", train: "the page Train" };

const label = (name) => `“${LABELS[name]}”`;

function setting(name, value) {
  const [column, rest] = [value.slice(0, Math.max(value.lastIndexOf(":"), 0)), value.slice(value.lastIndexOf(":") + 1)];
  if (name === "type") return `set the type of “${column}” to ${rest}`;
  return name === "missing" ? `add ${value} to ${label(name)}` : `set ${label(name)} to ${VALUES[value] ?? value}`;
}

/** A column may be named like a field. */
const isColumn = (name) => document.querySelector(`[data-field="${name}"], [name=target] [value="${name}"]`);

const RULES = [
  [/\s*(?:POST \/train makes one, and )?GET \/\S+ [^.]*\./g, ""],
  [/, or [^.]*GET \/\S+\./g, "."],
  [/(use )?POST \/(evaluate|policy|score|train)/g, (_, use, page) => `${use ?? ""}${PAGES[page]}`],
  [/figure, the page/g, "figure, use the page"],
  [/DELETE \/runs\/\w+ erases/g, "“Erase run” erases"],
  [/\b([Rr])aise (WHYTREE_\w+)/g, (_, r, name) => `${r === "R" ? "A" : "a"}sk an administrator to raise ${name}`],
  [/^Row (\d+) \(counting from 0\), column '(.*?)': /, (_, row, column) => `Row ${Number(row) + 1} of the data, column “${column}”: `],
  [/^Row (\d+)(?: \(counting from 0\))?(?= lacks| must)/, (_, row) => `Row ${Number(row) + 1}`],
  [/' in row (\d+)(?=.*counting rows from 0)/g, (_, row) => `' in row ${Number(row) + 1}`],
  [/, counting rows from 0/g, ""],
  [/^Edit (\d+) /, (_, place) => `Edit ${Number(place) + 1} `],
  [/`errors` lists (?:all|the first) ([\d,]+) cells at fault\./, (all, count) => `There are ${count}${all.includes("first") ? " or more" : ""} such cells.`],
  [/ Send null for a value that is missing\./, " Add the column."],
  [/give '(.*?)' as categorical in 'columns'/, "tick “As typed”"],
  [/^Candidate (\d+) /, (_, place) => `Candidate ${Number(place) + 1} `],
  [/ Send null for a value that is missing, or set 'allow_absent' to true\./, ` Add the column, or tick ${label("allow_absent")}.`],
  [/ Send a JSON number to leave no doubt\./, " Type it with a point, and no other mark, to leave no doubt."],
  [/(?:send|set) 'force'|add `approximate=true`/g, (asked) => `tick ${label(asked.includes("force") ? "force" : "approximate")}`],
  [/(?:([Ss])end |as in )?`(\w+)=([^`]*)`(?: with (?:the|a) file)?/g, (all, s, name, value) => {
    const words = name in LABELS ? setting(name, value) : all;
    return s === "S" ? words[0].toUpperCase() + words.slice(1) : words;
  }],
  [/\b([Ss])end `(\w+)`/g, (all, s, name) => (name in LABELS ? `${s}et ${label(name)}` : all)],
  [/`(\w+)`/g, (_, name) => (name in LABELS ? label(name) : name)],
  [/'(\w+)'/g, (all, name) => (Object.hasOwn(LABELS, name) && !isColumn(name) ? label(name) : all)],
  [/'?\b([0-9a-f]{24})\b'?/g, (all, id) => document.querySelector(`[data-title][value="${id}"], [data-title][data-id="${id}"]`)?.dataset.title ?? all],
  [/Missing data for required field\.|Field may not be null\./g, "Fill this in."],
  [/Not a valid integer\./g, "Write a whole number."],
  [/Not a valid number\./g, "Write a number, such as 0.25."],
  [/greater than or equal to/g, "at least"],
  [/less than or equal to/g, "at most"],
];

export const reworded = (message) => RULES.reduce((text, [pattern, words]) => text.replace(pattern, words), message);
