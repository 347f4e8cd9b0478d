// A version's rules, a page at a time, to sort, filter and download.

import { searchFor } from "./conditions.js";
import { WORDS, api, el, figure, save } from "./core.js";
import { onSubmit } from "./forms.js";
import { withSets } from "./sets.js";
import { brief, classColour, conclusion, percent, rowCount } from "./tree_shapes.js";

const PAGE = 15;

const beneath = (text) => el("small", {}, text);

// For each column of figures: its heading, and a rule's cell. A rule's field of the same name sorts it.
const FIGURES = {
  support: ["Rows", (rule) => [rowCount(rule.support), rule.share_of_rows == null ? "" : beneath(percent(rule.share_of_rows))]],
  confidence: ["Confidence", (rule) => percent(rule.confidence)],
  lift: ["Lift", (rule) => figure(rule.lift)],
  rmse: ["RMSE", (rule) => figure(rule.rmse)],
  probability: ["Probability", (rule) => percent(rule.probability)],
  rate: ["Rate", (rule) => [percent(rule.rate), rule.interval && beneath(rule.interval.map(percent).join(" to "))]],
  share_of_events: ["Share of events", (rule) => percent(rule.share_of_events)],
  heldOutRate: ["Held-out rate", (rule) => [percent(rule.heldOutRate), beneath(`of ${rowCount(rule.held_out.support)} rows`)]],
};

function figuresOf(rule) {
  if ("rate" in rule) return ["probability", "rate", ...(rule.held_out ? ["heldOutRate"] : []), "support", "share_of_events"];
  return rule.probabilities ? ["support", "confidence", "lift"] : ["support", "rmse"];
}

export class RuleTable {
  /** `onRule`, where there is a tree, shows a rule's leaf. */
  constructor(card, about, onRule) {
    Object.assign(this, { card, about, onRule, rules: [], total: null, lit: new Set(), page: 0 });
    this.sort = { key: "id", sign: 1 };
    this.filters = card.querySelector("form");
    this.filters.addEventListener("input", () => this.refresh(0));
    // Enter in a filter would press the button that downloads.
    this.filters.addEventListener("keydown", (event) => event.key === "Enter" && event.target.matches("input") && event.preventDefault());
    onSubmit(this.filters, () => this.download());
    for (const button of card.querySelectorAll("[data-step]")) {
      button.addEventListener("click", () => this.draw(this.page + Number(button.dataset.step)));
    }
  }

  /** `rules` are those that have arrived, of `total`. In an ensemble, `tree` says whose. */
  show(rules, total, tree) {
    this.source = { address: this.about.address, tree };
    const withRisks = (rule) => ({ ...rule, probability: rule.probabilities[this.about.event], heldOutRate: rule.held_out?.rate });
    Object.assign(this, { rules: rules.map((rule) => ("rate" in rule ? withRisks(rule) : rule)), total });
    if (!rules.length) this.chosen = null;
    else if (!this.figures) this.head(figuresOf(rules[0]));
    this.refresh(this.page);
    if (this.chosen) this.goTo(this.chosen);
  }

  light(ids) {
    this.lit = new Set(ids);
    this.goTo(ids[0]);
  }

  goTo(id) {
    this.chosen = id;
    const place = this.found?.findIndex((rule) => rule.id === id) ?? -1;
    if (this.found) this.draw(place < 0 ? this.page : Math.floor(place / PAGE));
  }

  head(figures) {
    this.figures = figures;
    this.filters.elements.prediction.closest(".field").hidden = figures.includes("rmse");
    this.card.querySelector("#rates-help").hidden = !figures.includes("rate");
    const sortable = (key, label) => {
      const heading = el("th", { scope: "col", class: key in FIGURES ? "num" : "" }, el("button", { type: "button" }, label));
      heading.addEventListener("click", () => {
        this.sort = { key, sign: key === this.sort.key ? -this.sort.sign : key in FIGURES ? -1 : 1 };
        this.card.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
        heading.setAttribute("aria-sort", this.sort.sign > 0 ? "ascending" : "descending");
        this.refresh(0);
      });
      return heading;
    };
    const lead = [sortable("id", "Rule"), el("th", { scope: "col" }, "If"), sortable("prediction", "Then")];
    this.card.querySelector("thead").append(el("tr", {}, ...lead, ...figures.map((key) => sortable(key, FIGURES[key][0]))));
  }

  refresh(page) {
    const { search, prediction, feature, least } = this.filters.elements;
    const [{ key, sign }, matches] = [this.sort, searchFor(search.value)];
    const tests = (each) => each.feature === feature.value || Object.hasOwn(each.weights ?? {}, feature.value);
    this.found = this.rules.filter(
      (rule) =>
        (!prediction.value || rule.prediction === this.about.classes[prediction.value]) &&
        (!feature.value || [...rule.conditions, ...(rule.formula?.terms ?? [])].some(tests)) &&
        rule.support >= Number(least.value) &&
        matches(rule),
    );
    const order = (a, b) => (typeof a === "string" ? WORDS.compare(a, b) : a - b);
    this.found.sort((a, b) => (a[key] === null) - (b[key] === null) || sign * order(a[key], b[key]));
    this.draw(page);
  }

  /** The service's file, with only the rules that were found, in their order here. */
  async download() {
    const { address, tree } = this.source;
    const table = await api("GET", `${address}/rules?format=csv${tree === undefined ? "" : `&tree=${tree}`}`);
    const [header, ...lines] = table.match(/[^"\n]*(?:"[^"]*"[^"\n]*)*\n/g);
    const byId = new Map(lines.map((line) => [line.split(",", 2)[tree === undefined ? 0 : 1], line]));
    const file = new Blob([header, ...this.found.map(({ id }) => byId.get(id))], { type: "text/csv" });
    await save(file, `${this.about.model}-${this.about.version}-rules.csv`);
  }

  draw(page) {
    const count = this.found.length;
    const last = Math.max(0, Math.ceil(count / PAGE) - 1);
    this.page = Math.min(page, last);
    const start = this.page * PAGE;
    const shown = this.found.slice(start, start + PAGE);
    this.card.querySelector("tbody").replaceChildren(...shown.map((rule) => this.row(rule)));
    let status = count ? `${start + 1} to ${start + shown.length} of ${rowCount(count)}` : "No rule matches";
    if (this.rules.length !== this.total) status = `Loading… ${rowCount(this.rules.length)} so far`;
    this.card.querySelector("[role=status]").textContent = status;
    this.filters.querySelector("button").disabled = this.rules.length !== this.total;
    const [previous, next] = this.card.querySelectorAll("[data-step]");
    [previous.disabled, next.disabled, previous.parentElement.hidden] = [!this.page, this.page === last, !last];
  }

  row(rule) {
    const name = this.onRule ? el("button", { type: "button", title: "Show its leaf" }, rule.id) : rule.id;
    const premise = rule.conditions.flatMap(({ text }, place) => [place ? el("span", { class: "muted" }, " and ") : "", ...withSets(text, this.source)]);
    const swatch = rule.probabilities && el("span", { class: `swatch ${classColour(this.about.classes.indexOf(rule.prediction))}` });
    const row = el(
      "tr",
      { "data-rule": rule.id },
      el("th", { scope: "row" }, name, this.lit.has(rule.id) ? el("span", { class: "tag" }, "this row") : ""),
      el("td", { class: "premise" }, ...(premise.length ? premise : [this.rules.length > 1 ? "Otherwise" : "Always"])),
      el("td", { title: conclusion(rule), "data-label": "Then" }, swatch, brief(rule)),
      ...this.figures.map((key) => el("td", { class: "num", "data-label": FIGURES[key][0] }, rule[key] === null ? figure(null) : FIGURES[key][1](rule))),
    );
    row.classList.toggle("chosen", rule.id === this.chosen);
    if (this.onRule) {
      name.addEventListener("click", () => {
        this.goTo(rule.id);
        this.onRule(rule.id);
      });
    }
    return row;
  }
}
