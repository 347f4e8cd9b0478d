// The page of a version: it joins the tree and the rule table, or the card, with the form that tries a row.

import { markRules } from "./card_rows.js";
import { api, figure, onSubmit } from "./core.js";
import { explanationCards, verdict } from "./explanation.js";
import { RuleTable } from "./rule_table.js";
import { TreeView } from "./tree_view.js";

const RULES_PER_CALL = 2000;

const find = (selector) => document.querySelector(selector);
const about = JSON.parse(find("#version").dataset.about);
const member = find("#member");
const tree = find("#tree-card") && new TreeView(find("#tree-card"), about, (id) => rules.goTo(id));
const rules = find("#rules") && new RuleTable(find("#rules"), about, tree && ((id) => tree.goToRule(id)));

let explanation = null;
let loading = null;
let shownTree = null;

function tell(notice, message) {
  notice.textContent = message;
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
  tree.show(drawn.nodes);
  const { low, high } = tree.shapes;
  const hasClasses = "counts" in drawn.nodes[0];
  const subject = about.classes ? "change in the score" : "value";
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
  return { desired: about.classKeys[find("[name=desired]").value], fixed };
}

onSubmit(find("#try form"), async () => {
  const controls = [...document.querySelectorAll("#try [data-feature]")];
  const row = Object.fromEntries(controls.map((control) => [JSON.parse(control.dataset.feature), cell(control)]));
  const asked = { model: about.model, version: about.version, row, explain: about.parts.length ? about.parts : true };
  let answer = null;
  try {
    answer = await api("POST", "/predict", { ...asked, ...goal() });
  } finally {
    // A refused row must not be left standing beside the answer to the one before.
    explanation = answer?.explanation;
    find("#verdict").replaceChildren(...(answer ? verdict(answer, about) : []));
    find("#explanation").replaceChildren(...(answer ? explanationCards(answer, row, about.address) : []));
    find("#explanation").hidden = !answer;
    light();
  }
  if (member && member.valueAsNumber !== explanation.tree) {
    member.value = explanation.tree;
    await load();
  }
});

find("#export form").addEventListener("submit", async (event) => {
  event.preventDefault();
  const { approximate } = event.target.elements;
  const notice = find("#export .notice");
  tell(notice, "");
  try {
    const response = await fetch(`${about.address}/${event.submitter.value}&approximate=${approximate.checked}`);
    if (!response.ok) {
      const problem = await response.json();
      if (problem.code === "fractional_missing") approximate.parentElement.hidden = false;
      throw new Error(problem.detail);
    }
    const link = document.createElement("a");
    link.href = URL.createObjectURL(await response.blob());
    [, link.download] = response.headers.get("Content-Disposition").match(/filename="?([^";]+)/);
    link.click();
    URL.revokeObjectURL(link.href);
  } catch (problem) {
    tell(notice, problem.message);
  }
});

member?.addEventListener("change", () => member.reportValidity() && load());
if (rules) load();
