// The answer for a tried row, and the parts of its explanation.

import { ROOT, answer, el, figure, ruleText, svg } from "./core.js";
import { notice } from "./forms.js";
import { withSets } from "./sets.js";
import { brief, classColour, percent, rowCount } from "./tree_shapes.js";

const MOST_CLASSES = 6;
const SCALES = { probability: "probability of", log_odds: "log-odds of", score: "score of" };

const muted = (text, tag = "p") => el(tag, { class: "muted" }, text);
const card = (id, title, ...content) => el("section", { class: "card", id }, el("h2", {}, title), ...content);
const scrolled = (rows, name = "") =>
  el("div", { class: "scroll" }, el("table", { class: name }, el("tbody", {}, ...rows)));
const observed = (value) => String(value ?? "missing");

/** A labelled bar that runs between two shares of its cell's width. */
function barRow(label, colour, from, to, value) {
  const place = { x: `${100 * Math.min(from, to)}%`, width: `${100 * Math.abs(to - from)}%`, height: "100%", rx: 2 };
  const bar = svg("svg", { "aria-hidden": "true" }, svg("rect", { class: colour, ...place }));
  return el("tr", {}, el("th", { scope: "row" }, label), el("td", {}, bar), el("td", { class: "num" }, value));
}

/** Why the class need not be the likeliest. */
function decidedBy({ probabilities }, { cutoff, event, weighs }) {
  if (cutoff === null) return weighs ? muted(`The ${weighs} choose the class, so it need not be the likeliest.`) : "";
  // Rounded alike, a probability just under the cutoff would seem to reach it.
  const share = probabilities[event];
  const shown = percent(share) === percent(cutoff) ? `${Number((100 * share).toPrecision(10))}%` : percent(share);
  return muted(`The cutoff decides: ${event} from ${Number((100 * cutoff).toPrecision(10))}% up. This row has ${shown}.`);
}

const decider = ({ rule }) => (rule ? `by the policy rule “${rule}”` : "by its band");

function recorded(id, { model, mayFind }) {
  const href = `${ROOT}/console/models/${model}/decisions?find=${id}`;
  return el("p", {}, "Recorded as decision ", mayFind ? el("a", { href }, id) : el("code", {}, id));
}

export function verdict(found, about) {
  const { prediction, probabilities, explanation, warnings } = found;
  const shown = el("strong", {}, probabilities ? String(prediction) : answer(prediction));
  const likeliest = about.classKeys
    .map((key, place) => ({ key, place, share: probabilities[key] }))
    .sort((a, b) => b.share - a.share)
    .slice(0, MOST_CLASSES);
  const bars = likeliest.map(({ key, place, share }) => barRow(key, classColour(place), 0, share, percent(share)));
  const votes = Object.entries(explanation.votes ?? {}).filter(([, count]) => count);
  return [
    found.action ? el("p", { class: "answer", id: "action" }, el("strong", {}, found.action.name), " ", muted(decider(found.action), "small")) : "",
    el("p", { class: "answer" }, muted(`${about.target} = `, "span"), shown),
    probabilities && "score" in found ? el("p", {}, "Score ", el("strong", {}, String(found.score))) : "",
    bars.length ? scrolled(bars, "bars") : "",
    decidedBy(found, about),
    votes.length ? muted(`Trees that choose ${votes.map(([key, count]) => `${key}: ${count}`).join(", ")}`) : "",
    ...warnings.map(({ message }) => notice(message)),
    found.decision_id ? recorded(found.decision_id, about) : "",
  ];
}

/** An oblique test's sum has many digits. It keeps them only where fewer would put it across a bound. */
function sumOf({ observed, value }) {
  const rounded = Number(answer(observed));
  return [value].flat().every((bound) => rounded > bound === observed > bound) ? rounded : observed;
}

function steps(path, source) {
  const seen = (step) => (step.observed == null ? `missing, ${step.assumed ? "so assumed" : "which goes this way"}` : String(step.weights ? sumOf(step) : step.observed));
  return scrolled(path.map((step) => el("tr", {}, el("td", {}, ...withSets(step.text, source)), el("td", { class: "num" }, seen(step)))));
}

function ruleCard({ rule, leading_rule, path, tree, branches }, source) {
  const text = el("p", { class: "rule-text" }, ...withSets(ruleText(rule.text), source));
  if (leading_rule) {
    const toward = muted(`The path to ${leading_rule.id}, which adds most to it:`);
    return card("rule", "A blend of rules", text, toward, steps(path, source));
  }
  const lead = tree === undefined ? (branches ? "Leading rule" : "Rule") : `Strongest tree: ${tree}, rule`;
  const right = rule.confidence === null ? "" : `, ${percent(rule.confidence)} of them of this class`;
  const support = muted(`${rowCount(rule.support)} training rows${right}.`);
  return card("rule", `${lead} ${rule.id}`, text, steps(path, source), support);
}

function itemsCard({ base, items, rule }, score, source) {
  const line = (label, points) => el("tr", {}, el("td", {}, label), el("td", { class: "num" }, points));
  const lines = items.map(({ id, conditions, points }) =>
    line([muted(`${id} `, "span"), ...withSets(conditions.map(({ text }) => text).join(" and "), source)], `${points > 0 ? "+" : ""}${points}`),
  );
  const sum = line(el("b", {}, "Score"), el("b", {}, answer(score)));
  const strongest = rule.id === "base" ? "No rule pushes toward this answer." : `${rule.id} pushes hardest toward this answer.`;
  return card("items", "Rules that hold", scrolled([line("Base", String(base)), ...lines, sum]), muted(strongest));
}

function branchesCard(branches, rest) {
  const rows = branches
    .toSorted((a, b) => b.weight - a.weight)
    .map((branch) => barRow(`${branch.rule.id}: ${brief(branch)}`, "rising", 0, branch.weight, percent(branch.weight)));
  if (rest) rows.push(barRow(`${rowCount(rest.count)} more: ${brief(rest)}`, "rising", 0, rest.weight, percent(rest.weight)));
  const why = muted("A missing value split the row. The answer is the blend of these leaves.");
  return card("branches", "Branches", why, scrolled(rows, "bars"));
}

function reasonCard(reason, source) {
  const why = reason.length ? "These alone force the class, whatever the rest." : "Every row gets this class.";
  return card("reason", "Reason", muted(why), steps(reason, source));
}

function reasonCodesCard(reasons) {
  const rows = reasons.map(({ code, text }) => el("tr", {}, el("th", { scope: "row" }, code), el("td", {}, text)));
  return card("reason-codes", "Reason codes", muted("What counts against this row, the strongest first."), scrolled(rows));
}

function counterfactualsCard(counterfactuals, row) {
  if (counterfactuals.some(({ changes }) => !Object.keys(changes).length)) {
    return card("counterfactuals", "What would change it", muted("Nothing needs to change: this row gets that answer already."));
  }
  const rows = counterfactuals.map(({ changes, prediction, rule, score, action }) => {
    const lines = Object.entries(changes).map(([name, value]) =>
      el("div", {}, `${name}: ${observed(row[name])} → `, el("strong", {}, String(value))),
    );
    return el("tr", {}, el("td", {}, ...lines), el("td", { class: "num" }, `${action?.name ?? prediction} `, muted(action?.rule ?? (score === undefined ? rule.id : `score ${score}`), "span")));
  });
  const why = muted("The nearest rows that would get another answer.");
  return card("counterfactuals", "What would change it", why, scrolled(rows));
}

/** A waterfall from the average over the training rows to this row's output. */
function contributionsCard({ base, output, scale, values }, prediction, row, classes) {
  const moves = Object.entries(values)
    .filter(([, value]) => value)
    .sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  const levels = [base];
  for (const [, value] of moves) levels.push(levels.at(-1) + value);
  const [low, high] = [Math.min(...levels), Math.max(...levels)];
  const at = (step) => (levels[step] - low) / (high - low);
  // A move has the colour of the class that it favours. With many, one against the answer favours none.
  const place = classes?.indexOf(prediction);
  const colours = !classes ? ["rising", "falling"] : [classColour(place), classes.length === 2 ? classColour(1 - place) : "falling"];
  const rows = moves.map(([name, value], step) => {
    const [colour, sign] = value > 0 ? [colours[0], "+"] : [colours[1], "−"];
    const label = `${name} = ${observed(row[name])}`;
    return barRow(label, colour, at(step), at(step + 1), sign + figure(Math.abs(value)));
  });
  const subject = scale === "value" ? "value" : scale === "points" ? "score" : `${SCALES[scale]} ${prediction}`;
  const why = muted(`How the ${subject} moves from its base of ${figure(base)} to ${figure(output)}.`);
  return card("contributions", "Contributions", why, scrolled(rows, "bars"));
}

export function explanationCards({ explanation, prediction, score }, row, { address, classes }) {
  const { contributions, branches, other_branches, reason, reason_codes, counterfactuals, tree } = explanation;
  const source = { address, tree };
  return [
    contributions && contributionsCard(contributions, prediction, row, classes),
    explanation.items ? itemsCard(explanation, score, source) : ruleCard(explanation, source),
    reason_codes?.length && reasonCodesCard(reason_codes),
    branches && branchesCard(branches, other_branches),
    reason && reasonCard(reason, source),
    counterfactuals?.length && counterfactualsCard(counterfactuals, row),
  ].filter(Boolean);
}
