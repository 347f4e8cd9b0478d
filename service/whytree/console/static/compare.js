// Comparing learners: the list of candidates, and their ranking in words.
import { el, figure } from "./core.js";
import { notice, onSubmit, runAndOpen, runJob } from "./forms.js";
import { fields, form, hasClasses, hasTwoClasses, number, offerAlgorithms, offeredAlgorithms, offerOf, part, readCosts, settings, start } from "./learning.js";
import { paramFields, readParams } from "./params.js";

const usual = JSON.parse(fields.candidates.dataset.usual);
const metrics = JSON.parse(fields.metric.dataset.offered);
const ranking = part("ranking");
const candidates = () => [...fields.candidates.children];

// The form may change after a comparison, and "Train" must repeat what was compared.
let compared = null;
let suggested = [];

function showCandidate(candidate, fallback = usual[0]) {
  const select = candidate.querySelector("select");
  offerAlgorithms(select, fallback);
  const { summary, params } = offerOf(select.value);
  candidate.querySelector("small").textContent = summary;
  paramFields(candidate.querySelector("details > div"), params);
}

/** The service names a candidate that it refuses by its place. */
function renumber() {
  for (const [place, candidate] of candidates().entries()) {
    candidate.querySelector("select").name = `candidates.${place}`;
    candidate.querySelector("span").textContent = `Candidate ${place + 1}`;
    candidate.querySelector("button").disabled = candidates().length === 1;
  }
}

function addCandidate(algorithm) {
  const remove = () => {
    candidate.remove();
    renumber();
  };
  const candidate = el(
    "div",
    { class: "candidate" },
    el("label", { class: "field" }, el("span", {}), el("select", { onchange: () => showCandidate(candidate) }), el("small", {})),
    el("button", { type: "button", onclick: remove }, "Remove"),
    el("details", {}, el("summary", {}, "Parameters"), el("div", {})),
  );
  fields.candidates.append(candidate);
  showCandidate(candidate, algorithm);
  renumber();
}

/** Until they are changed by hand, the candidates are the usual ones that take the target. */
function showCandidates() {
  const isUntouched = candidates().map((each) => each.querySelector("select").value).join() === suggested.join();
  if (!isUntouched) return candidates().forEach((each) => showCandidate(each));
  suggested = usual.filter((name) => offeredAlgorithms().includes(name));
  fields.candidates.replaceChildren();
  suggested.forEach((name) => addCandidate(name));
}

function showMetrics() {
  const named = metrics[hasTwoClasses() ? "two" : hasClasses() ? "many" : "number"];
  const offered = Object.keys(named).filter((key) => key !== "mean_cost" || readCosts());
  if (offered.join() === [...fields.metric.options].map((option) => option.value).join()) return;
  const chosen = fields.metric.value;
  fields.metric.replaceChildren(...offered.map((key) => el("option", { value: key, selected: key === chosen }, named[key])));
}

const amount = (value) => (Math.abs(value) < 0.01 ? String(Number(value.toPrecision(2))) : figure(value));
const signed = (value) => (value > 0 ? "+" : "") + amount(value);
const counted = (mean, one, many) => `${figure(Math.round(mean))} ${Math.round(mean) === 1 ? one : many}`;
const mayBeChance = ({ difference }) => difference.low <= 0 && difference.high >= 0;
const isReadable = ({ size }) => !(size.trees > 1);

function sizeOf(standing) {
  const leaves = counted(standing.size.leaves, ...(standing.size.trees ? ["leaf", "leaves"] : ["rule", "rules"]));
  return isReadable(standing) ? leaves : `${counted(standing.size.trees, "tree", "trees")}, ${leaves}`;
}

/** With the parameters that were changed from their defaults, which tell two of one algorithm apart. */
function nameOf({ algorithm, params }) {
  const changed = Object.entries(params).map(([name, value]) => `${name} ${value}`);
  return changed.length ? `${algorithm} (${changed.join(", ")})` : algorithm;
}

/** Suggests the smallest candidate that is not clearly worse than the best, and says what readability costs. */
function advice(standings, metric) {
  const [best] = standings;
  if (standings.length === 1) return "Add a candidate to have something to compare with.";
  const [smallest] = standings.filter(mayBeChance).sort((a, b) => a.size.leaves - b.size.leaves);
  const readable = standings.find(isReadable);
  const gap = ({ difference }) => `${amount(Math.abs(difference.mean))} in ${metric}`;
  const sentences = [];
  if (smallest === best) sentences.push(`Choose ${best.name}. It scores best, and no smaller candidate comes close.`);
  else {
    const worst = Math.max(-smallest.difference.low, smallest.difference.high);
    sentences.push(`Choose ${smallest.name}. It is the smallest that is not clearly worse than the best, ${best.name}.`);
    sentences.push(`It is behind by ${gap(smallest)}, though the true gap could be as much as ${amount(worst)}.`);
  }
  if (readable && !isReadable(smallest)) {
    sentences.push(`If people must read the model, choose ${readable.name} with ${sizeOf(readable)}, which costs ${gap(readable)}.`);
  }
  return sentences.join(" ");
}

function row(standing, place, metric) {
  const { mean, low, high } = standing.difference;
  const difference = place ? [signed(mean), el("small", {}, `${signed(low)} to ${signed(high)}`)] : figure(null);
  return el(
    "tr",
    {},
    el("th", { scope: "row" }, standing.name),
    el("td", { class: "num", "data-label": metric }, figure(standing.score)),
    el("td", { class: "num", "data-label": "Size" }, sizeOf(standing)),
    el("td", { class: "num", "data-label": "Difference to the best" }, difference),
    el("td", { "data-label": "Verdict" }, !place ? "Best" : mayBeChance(standing) ? "Not clearly worse" : "Clearly worse"),
    el("td", {}, el("button", { value: place, "aria-label": `Train ${standing.name}` }, "Train")),
  );
}

function showRanking({ result, shared, asked, metric }) {
  const standings = result.candidates.map((each) => ({ ...each, asked: asked[each.index], name: nameOf(asked[each.index]) }));
  const folds = standings[0].folds.length;
  compared = { shared, standings, folds };
  part("scope").textContent = `· ${result.target}, ${figure(result.rows)} rows in ${folds} folds`;
  part("compared-task").textContent = `Task: ${result.task}. ${result.task_reason}`;
  part("metric").textContent = metric;
  part("advice").textContent = advice(standings, metric);
  part("warnings").replaceChildren(...result.warnings.map(({ message }) => notice(message)));
  ranking.querySelector("tbody").replaceChildren(...standings.map((each, place) => row(each, place, metric)));
  ranking.hidden = false;
  ranking.focus();
}

onSubmit(form, async () => {
  const asked = candidates().map((each) => ({ algorithm: each.querySelector("select").value, params: readParams(each) }));
  const [shared, metric] = [settings(), fields.metric.selectedOptions[0].text];
  ranking.hidden = true;
  const job = await runJob("/compare", { ...shared, candidates: asked, metric: fields.metric.value, folds: number("folds") }, form);
  const kept = { ...Object.fromEntries(new URLSearchParams(location.search)), dataset: shared.dataset, job: job.id };
  history.replaceState(null, "", `?${new URLSearchParams(kept)}`);
  showRanking({ result: job.result, shared, asked, metric });
});

onSubmit(ranking, (event) => {
  const { shared, standings, folds } = compared;
  const { asked } = standings[event.submitter.value];
  return runAndOpen("/train", { ...shared, ...asked, folds, model: ranking.elements.model.value }, ranking);
});

// Enter would press the first row's button, which need not be the one advised.
ranking.elements.model.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
part("add").addEventListener("click", () => addCandidate());
start(showCandidates);
form.addEventListener("change", showMetrics);
showMetrics();
if (ranking.dataset.earlier) showRanking(JSON.parse(ranking.dataset.earlier));
