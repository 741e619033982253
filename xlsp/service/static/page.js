// Text from the user or the model is only ever set as text nodes, and the tree is an <img>.

const CANDIDATE_COUNT = 5;
const DEBOUNCE_MS = 200;
const MAX_ANSWER_ITEMS = 100;
const MIN_TREE_SCALE = 0.65; // a tree that still doesn't fit scrolls
const ROLE_LABELS = { name: "listed name", copied: "copied into the form", unknown: "unknown word" };
const RIGHT_TO_LEFT_RUN = /([\p{sc=Arabic}\p{sc=Hebrew}](?:[\s\u200c\p{M}]*[\p{sc=Arabic}\p{sc=Hebrew}])*\p{M}*)/u;

const getElement = (id) => document.getElementById(id);
const formatPercent = (value) => `${(100 * value).toFixed(1)}%`;
const input = getElement("sentence");
let pendingRequest, debounceTimer, modelVersion;

function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Nodes for code, in which right-to-left text can't reorder the brackets and commas around it. */
function isolateRuns(code) {
  return code.split(RIGHT_TO_LEFT_RUN).map((x, index) => (index % 2 ? createElement("bdi", {}, x) : x));
}

async function fetchJson(path, options) {
  const response = await fetch(path, options);
  const body = await response.json();
  if (!response.ok) {
    throw new Error(body.detail.map(({ loc, msg }) => (loc[1] ? `${loc[1]}: ${msg}` : msg)).join("; "));
  }
  const version = response.headers.get("X-Model-Version");
  if (version && modelVersion && version !== modelVersion) loadModel();
  return body;
}

function showError(error) {
  if (error.name === "AbortError") return;
  getElement("result").hidden = true;
  getElement("error").textContent = error instanceof TypeError ? "The server can't be reached." : error.message;
}

async function loadModel() {
  const model = await fetchJson("model").catch(showError);
  if (!model) return;
  modelVersion = model.version;
  const facts = [model.languages.join(", "), `${model.notation} forms`, `${model.unit_count} units`];
  getElement("model").textContent = [...facts, `model ${model.version}`].join(" · ");
  getElement("min-confidence").placeholder = model.min_confidence;
  getElement("languages").replaceChildren(...model.languages.map((code) => new Option(code)));
  const buttons = model.suggestions.map((text) => {
    const onclick = () => {
      input.value = text;
      parseSentence();
    };
    return createElement("button", { type: "button", dir: "auto", onclick }, text);
  });
  getElement("suggestions").replaceChildren(...buttons);
}

async function parseSentence() {
  clearTimeout(debounceTimer);
  pendingRequest?.abort();
  pendingRequest = new AbortController();
  getElement("error").textContent = "";
  if (!input.value.trim()) {
    getElement("result").hidden = true;
    return;
  }
  const minConfidence = getElement("min-confidence").value;
  const body = JSON.stringify({
    sentence: input.value,
    k: CANDIDATE_COUNT,
    lang: getElement("lang").value.trim() || null,
    min_confidence: minConfidence ? Number(minConfidence) : null,
    names: getElement("names").value.split("\n").filter((line) => line.trim()),
  });
  const headers = { "Content-Type": "application/json" };
  const options = { method: "POST", headers, body, signal: pendingRequest.signal };
  await fetchJson("explain", options).then(showResult, showError);
}

function showResult(result) {
  const { drawings, ...record } = result;
  getElement("result").hidden = false;
  getElement("refusal").replaceChildren(...isolateRuns(result.reason ? `No parse: ${result.reason}` : ""));
  getElement("json").replaceChildren(...isolateRuns(JSON.stringify(record, null, 2)));
  const buttons = result.candidates.map((candidate, index) =>
    createElement(
      "button",
      { type: "button", onclick: () => showCandidate(result, index) },
      createElement("span", {}, formatPercent(candidate.probability)),
      createElement("code", { dir: "ltr" }, ...isolateRuns(candidate.form)),
    ),
  );
  getElement("candidates").replaceChildren(...buttons);
  getElement("candidates-section").hidden = buttons.length < 2;
  showCandidate(result, 0);
}

function showCandidate(result, index) {
  const candidate = result.candidates[index];
  const { svg, words } = result.drawings[index];
  showWords(result.sentence, words);
  showAnswer(candidate?.answer);
  getElement("parse").hidden = getElement("tree-section").hidden = !candidate;
  if (!candidate) return;
  const heading = index ? `Candidate ${index + 1}` : result.form ? "Form" : "Best rejected candidate";
  getElement("form-heading").textContent = heading;
  getElement("form").replaceChildren(...isolateRuns(candidate.form));
  getElement("meter").value = candidate.confidence;
  getElement("confidence").textContent =
    `confidence ${formatPercent(candidate.confidence)} · probability ${formatPercent(candidate.probability)}`;
  getElement("tree").src = `data:image/svg+xml,${encodeURIComponent(svg)}`;
  getElement("tree").alt = candidate.alignment.map(({ word, unit }) => `${word}: ${unit}`).join("; ");
  // A right-to-left tree starts at its right edge.
  getElement("tree-frame").dir = getComputedStyle(getElement("words")).direction;
  for (const [buttonIndex, button] of [...getElement("candidates").children].entries()) {
    button.ariaPressed = buttonIndex === index;
  }
}

/** The sentence as typed, so that unspaced scripts stay unspaced. */
function showWords(sentence, words) {
  const characters = [...sentence]; // offsets count code points
  const nodes = [];
  let offset = 0;
  for (const { start, end, role } of words.filter((word) => word.role in ROLE_LABELS)) {
    const text = characters.slice(Math.max(start, offset), end).join("");
    const span = createElement("span", { className: role, title: ROLE_LABELS[role] }, text);
    nodes.push(characters.slice(offset, start).join(""), span);
    offset = end;
  }
  getElement("words").replaceChildren(...nodes, characters.slice(offset).join(""));
  const roles = Object.keys(ROLE_LABELS).filter((role) => words.some((word) => word.role === role));
  getElement("legend").replaceChildren(...roles.map((x) => createElement("li", { className: x }, ROLE_LABELS[x])));
}

function showAnswer(answer) {
  getElement("answer-section").hidden = !answer;
  if (!answer) return;
  const count = answer.length > MAX_ANSWER_ITEMS ? `first ${MAX_ANSWER_ITEMS} of ${answer.length}` : answer.length;
  getElement("answer-heading").textContent = `Answer (${count || "empty"})`;
  const items = answer.slice(0, MAX_ANSWER_ITEMS).map((x) => (typeof x === "string" ? x : JSON.stringify(x)));
  getElement("answer").replaceChildren(...items.map((x) => createElement("li", {}, ...isolateRuns(x))));
}

function scheduleParse(event) {
  clearTimeout(debounceTimer);
  if (!event.isComposing) debounceTimer = setTimeout(parseSentence, DEBOUNCE_MS);
}

getElement("tree").addEventListener("load", ({ target }) => {
  target.style.minWidth = `${MIN_TREE_SCALE * target.naturalWidth}px`;
});
getElement("query").addEventListener("input", scheduleParse);
getElement("query").addEventListener("compositionend", scheduleParse);
getElement("query").addEventListener("submit", (event) => {
  event.preventDefault();
  parseSentence();
});
loadModel();
