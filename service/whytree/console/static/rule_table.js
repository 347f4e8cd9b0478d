// A version's rules, a page at a time, to sort and search.

import { el, figure } from "./core.js";
import { brief, classColour, conclusion, percent, rowCount } from "./tree_shapes.js";

const PAGE = 15;
const WORDS = new Intl.Collator("en", { numeric: true });
const FIGURES = { support: ["Rows", rowCount], confidence: ["Confidence", percent], lift: ["Lift", figure], rmse: ["RMSE", figure] };

export class RuleTable {
  /** `onRule`, where there is a tree, shows a rule's leaf. */
  constructor(card, about, onRule) {
    Object.assign(this, { card, about, onRule, rules: [], total: null, lit: new Set(), page: 0 });
    this.sort = { key: "id", sign: 1 };
    this.search = card.querySelector("input");
    this.search.addEventListener("input", () => this.refresh(0));
    for (const button of card.querySelectorAll("[data-step]")) {
      button.addEventListener("click", () => this.draw(this.page + Number(button.dataset.step)));
    }
  }

  /** `rules` are those that have arrived, of `total`. */
  show(rules, total) {
    Object.assign(this, { rules, total });
    if (!rules.length) this.chosen = null;
    else if (!this.figures) this.head("probabilities" in rules[0] ? ["support", "confidence", "lift"] : ["support", "rmse"]);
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
    const words = this.search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const { key, sign } = this.sort;
    this.found = this.rules.filter((rule) => {
      const text = words.length ? `${rule.id} ${rule.text}`.toLowerCase() : "";
      return words.every((word) => text.includes(word));
    });
    const order = (a, b) => (typeof a === "string" ? WORDS.compare(a, b) : a - b);
    this.found.sort((a, b) => (a[key] === null) - (b[key] === null) || sign * order(a[key], b[key]));
    this.draw(page);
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
    const [previous, next] = this.card.querySelectorAll("[data-step]");
    [previous.disabled, next.disabled, previous.parentElement.hidden] = [!this.page, this.page === last, !last];
  }

  row(rule) {
    const name = this.onRule ? el("button", { type: "button", title: "Show its leaf" }, rule.id) : rule.id;
    const premise = rule.conditions.flatMap(({ text }, place) => [place ? el("span", { class: "muted" }, " and ") : "", text]);
    const swatch = rule.probabilities && el("span", { class: `swatch ${classColour(this.about.classes.indexOf(rule.prediction))}` });
    const row = el(
      "tr",
      { "data-rule": rule.id },
      el("th", { scope: "row" }, name, this.lit.has(rule.id) ? el("span", { class: "tag" }, "this row") : ""),
      el("td", { class: "premise" }, ...(premise.length ? premise : [this.rules.length > 1 ? "Otherwise" : "Always"])),
      el("td", { title: conclusion(rule) }, swatch, brief(rule)),
      ...this.figures.map((key) => el("td", { class: "num" }, rule[key] === null ? figure(null) : FIGURES[key][1](rule[key]))),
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
