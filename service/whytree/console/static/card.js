// Adds up a card as a row's values are ticked. Nothing is sent, so nothing is recorded.

import { markRules } from "./card_rows.js";
import { el } from "./core.js";
import { percent } from "./tree_shapes.js";

const form = document.querySelector("#ticks");
const card = JSON.parse(form.dataset.sums);
const questions = [...form.querySelectorAll("fieldset")];

function outcome(score) {
  if (!card.scale) return [];
  const { threshold, scale } = card;
  const risk = 1 / (1 + 2 ** (-(score - scale.even_odds) / scale.points_to_double_odds));
  const isEvent = threshold && (threshold.op === ">=" ? score >= threshold.score : score <= threshold.score);
  return [` · P(${card.event}) `, el("b", {}, percent(risk)), " · answer ", el("b", {}, isEvent ? card.event : card.otherwise)];
}

function addUp() {
  const ticked = questions.map((each) => each.querySelector(":checked"));
  const failed = new Set(ticked.flatMap((each) => (each ? JSON.parse(each.value) : [])));
  const waiting = card.features.map((own, rule) => (failed.has(rule) ? [] : own.filter((each) => !ticked[each])));
  const holds = (rule) => !failed.has(rule) && !waiting[rule].length;
  const total = card.points.reduce((sum, points, rule) => sum + (holds(rule) ? points : 0), card.base);
  const score = Number(`${total}e${card.exponent}`);
  const left = new Set(waiting.flat()).size;
  const rest = left ? [` so far, with ${left} ${left === 1 ? "value" : "values"} still to tick`] : outcome(score);
  markRules((_, rule) => holds(rule));
  form.querySelector("[role=status]").replaceChildren("Score ", el("b", { id: "score" }, String(score)), ...rest);
}

form.addEventListener("change", addUp);
// The fields still have their old values while this event is heard.
form.addEventListener("reset", () => setTimeout(addUp));
form.querySelector("#print").addEventListener("click", () => print());
addUp();
