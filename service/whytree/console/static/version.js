// The page of a version: it joins the tree and the rule table, or the card, with the form that tries a row.

import { markRules } from "./card_rows.js";
import { api, figure } from "./core.js";
import { explanationCards, verdict } from "./explanation.js";
import { onSubmit } from "./forms.js";
import { RuleTable } from "./rule_table.js";
import { TreeView } from "./tree_view.js";
import { reworded } from "./wording.js";

const RULES_PER_CALL = 2000;

const find = (selector) => document.querySelector(selector);
const about = JSON.parse(find("#version").dataset.about);
const member = find("#member");
const tree = find("#tree-card") && new TreeView(find("#tree-card"), about, (node) => node.rule && rules.goTo(node.rule));
const rules = find("#rules") && new RuleTable(find("#rules"), about, tree && ((id) => tree.goToRule(id)));

let explanation = null;
let loading = null;
let shownTree = null;

function tell(notice, message) {
  notice.textContent = reworded(message);
  notice.hidden = !message;
}

/** The rules that the tried row reached, in the tree that is shown; the leading one first. */
function reached() {
  if (!explanation) return [];
  const found = explanation.paths?.find((path) => path.tree === shownTree) ?? explanation;
  const rule = found.leading_rule ?? found.rule;
  const branches = explanation.branches ?? [{ rule, weight: 1 }];
  return branches
    .map((branch) => ({ rule: branch.rule.id, weight: branch.weight }))
    .sort((a, b) => (b.rule === rule.id) - (a.rule === rule.id));
}

function light() {
  if (tree?.nodes) tree.light(reached());
  if (rules) rules.light(reached().map(({ rule }) => rule));
  else markRules((id) => explanation?.items.some((item) => item.id === id) ?? false);
}

function showTree(drawn) {
  shownTree = drawn.tree;
  tree.show(drawn.nodes, drawn.tree);
  const { low, high } = tree.shapes;
  const hasClasses = "counts" in drawn.nodes[0];
  const subject = about.classes ? "change in the score" : "value";
  const other = about.classKeys.length === 2 ? `toward ${about.classKeys.find((key) => key !== drawn.raises)}` : "away from it";
  const direction = `A leaf above 0 pushes toward ${drawn.raises}, and one below 0 ${other}.`;
  tell(find("#direction"), "raises" in drawn ? direction : "");
  find("#class-legend").hidden = !hasClasses;
  tell(find("#value-legend"), !hasClasses && high > low ? `Bar: the ${subject}, from ${figure(low)} to ${figure(high)}` : "");
}

async function load() {
  const mine = (loading = Symbol());
  const chosen = member ? { tree: member.valueAsNumber } : {};
  const read = (what, query) => api("GET", `${about.address}/${what}?${new URLSearchParams({ ...chosen, ...query })}`);
  for (const link of member ? document.querySelectorAll("[data-of-tree]") : []) {
    link.search = new URLSearchParams({ ...Object.fromEntries(new URLSearchParams(link.search)), ...chosen });
  }
  tell(find("#load-problem"), "");
  try {
    const drawn = tree && (await read("tree"));
    if (mine !== loading) return;
    if (drawn) showTree(drawn);
    rules.show([], null);
    light();
    let items = [];
    for (let from = {}; from; ) {
      const page = await read("rules", { limit: RULES_PER_CALL, ...from });
      if (mine !== loading) return;
      rules.show((items = items.concat(page.items)), page.total, page.tree);
      from = page.next && { cursor: page.next };
    }
  } catch (problem) {
    tell(find("#load-problem"), problem.message);
  }
}

function cell(control) {
  if (control.value === "") return null;
  return control.dataset.categories ? JSON.parse(control.dataset.categories)[control.value] : control.value;
}

/** What the counterfactuals aim for, and what they must leave alone. */
function goal() {
  if (!find("#goal")) return {};
  const fixed = [...document.querySelectorAll("#goal input:checked")].map((box) => JSON.parse(box.value));
  return { desired: about.goals[find("[name=desired]").value], fixed };
}

function showAnswer(answer, row) {
  explanation = answer?.explanation;
  find("#verdict").replaceChildren(...(answer ? verdict(answer, about) : []));
  find("#explanation").replaceChildren(...(answer ? explanationCards(answer, row, about) : []));
  find("#explanation").hidden = !answer;
  light();
}

// An answer must never stand beside other values than those that it was given for.
const trying = find("#try form");
let nEdits = 0;
trying?.addEventListener("input", () => {
  nEdits++;
  if (explanation) showAnswer(null);
});

async function tryRow() {
  const controls = [...trying.querySelectorAll("[data-feature]")];
  const row = Object.fromEntries(controls.map((control) => [JSON.parse(control.dataset.feature), cell(control)]));
  const asked = { model: about.model, version: about.version, row, explain: about.parts.length ? about.parts : true };
  const [reference, nEditsBefore] = [trying.elements.reference?.value.trim() || undefined, nEdits];
  showAnswer(null);
  const answer = await api("POST", "/predict", { ...asked, ...goal(), reference });
  if (nEdits !== nEditsBefore) return;
  showAnswer(answer, row);
  if (member && member.valueAsNumber !== explanation.tree) {
    member.value = explanation.tree;
    await load();
  }
}

if (trying) onSubmit(trying, tryRow);
member?.addEventListener("change", () => member.reportValidity() && load());
if (rules) load();
