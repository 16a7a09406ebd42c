// The page that marks one answer, and shows where its student then stands.

import { afterSignIn, byId, call, element, everyPage, framed, handled, percent, tagOf } from "./page.js";

let items = [];
let picture = null;

const chosenItem = () => items.find((each) => each.item_id === byId("item").value);

async function load(itemId = "") {
  const students = await everyPage("students", "student_id");
  byId("students").replaceChildren(
    ...students.map((each) => new Option([each.name, ...each.class_ids].filter(Boolean).join(", "), each.student_id)),
  );
  items = (await everyPage("items", "item_id")).filter((each) => each.can_be_marked);
  byId("item").replaceChildren(
    ...items.map((each) => new Option(`${each.item_id}: ${each.question.slice(0, 70)}`, each.item_id)),
    new Option("A new question…", ""),
  );
  if (itemId) byId("item").value = itemId;
  await showItem();
}

async function showItem(regions) {
  const item = chosenItem();
  byId("new-item").hidden = Boolean(item);
  picture = item?.has_picture && (await call(`items/picture?${new URLSearchParams({ item_id: item.item_id })}`).catch(() => null));
  const shown = item ? [element("h3", "", item.question), picture && framed(picture, "The question's picture", regions)] : [];
  byId("shown").replaceChildren(...shown.filter(Boolean));
}

async function mark() {
  const item = chosenItem();
  const form = new FormData();
  const [scan] = byId("scan").files;
  const own = { question: byId("question").value, reference_answer: byId("reference").value, concepts: byId("concept").value };
  const fields = { student_id: byId("student").value, image: scan, ...(item ? { item_id: item.item_id } : own) };
  for (const [name, value] of Object.entries(fields)) if (value) form.set(name, value);
  form.set("answer", byId("answer").value);
  byId("result").replaceChildren();
  const marked = await call(item?.kind === "picture" ? "diagnosis" : "feedback", form);
  const issues = marked.findings.filter((each) => !["covered", "unclear"].includes(each.kind));
  if (!item && marked.student_id) await load(marked.item_id);
  await showItem(issues.map((each) => each.region));
  showMark(marked, scan && framed(scan, "The scanned answer", issues.map((each) => each.box)));
  await showStanding();
}

function showMark(marked, scan) {
  const pieces = marked.highlights.flatMap((each) => [
    element(each.is_wrong ? "mark" : each.is_short ? "u" : "span", "", each.text),
    ...each.numbers.map((number) => element("sup", "n", number)),
  ]);
  const numbered = marked.issues.map((line, index) => element("div", "", element("b", "n", index + 1), " ", line));
  const parts = [
    ["What went well", marked.strengths.join(" ")],
    ["What to look at", numbered],
    ["Try this", marked.suggestions.join(" ")],
  ].filter(([, said]) => said.length);
  const words = parts.flatMap(([title, said]) => [element("dt", "", title), element("dd", "", said)]);
  const isEvidence = marked.student_id && marked.status === "ok";
  const body = element(
    "div",
    "",
    element("p", "", tagOf(marked), " ", element("span", "quiet", isEvidence ? "Stored as evidence." : "This is not evidence.")),
    scan,
    marked.text && element("blockquote", "", pieces),
    marked.review_reason && element("p", "", element("b", "", "Why it needs a teacher. "), marked.review_reason),
    parts.length ? element("dl", "", words) : element("p", "", marked.feedback),
  );
  byId("result").replaceChildren(element("h2", "", "Feedback"), element("article", "", body));
}

function estimate(each) {
  const filled = element("span", each.enough_evidence ? "" : "thin");
  filled.style.width = percent(each.p_mastery);
  const answers = `${each.evidence_count} answer${each.evidence_count === 1 ? "" : "s"}`;
  const sureness = `${percent(each.low)} to ${percent(each.high)}, from ${answers}${each.enough_evidence ? "" : ": too few to be sure"}`;
  const name = [each.name, " ", element("b", "", percent(each.p_mastery))];
  return element("div", "estimate", name, element("span", "bar", filled), element("span", "quiet", sureness));
}

function recommendation(each) {
  const item = (one) => element("li", "", one.question || one.name, " ", element("span", "quiet", one.reason));
  const title = `${each.action[0].toUpperCase()}${each.action.slice(1)}: ${each.name}`;
  const body = [element("h3", "", title), element("p", "", each.reason), element("ul", "", each.items.map(item))];
  return element("div", "card", element("div", "", body));
}

async function showStanding() {
  const student_id = byId("student").value.trim();
  byId("standing").replaceChildren();
  if (!student_id) return;
  const [known, next] = await Promise.all([
    call(`mastery?${new URLSearchParams({ student_id })}`),
    call("recommendations", { student_id }),
  ]).catch((error) => {
    if (error.status !== 404) throw error;
    return [{ mastery: [] }, { recommendations: [] }];
  });
  if (student_id !== byId("student").value.trim()) return; // Another has been chosen since.
  const weakestFirst = known.mastery.sort((a, b) => a.p_mastery - b.p_mastery).map(estimate);
  byId("standing").replaceChildren(
    element("h2", "", "Mastery, weakest first"),
    element("div", "card", element("div", "", weakestFirst.length ? weakestFirst : "There is no evidence yet.")),
    ...(next.recommendations.length ? [element("h2", "", "What next"), ...next.recommendations.map(recommendation)] : []),
  );
}

const anew = (show) => handled(() => (byId("result").replaceChildren(), show()));
byId("item").addEventListener("change", anew(showItem));
byId("student").addEventListener("change", anew(showStanding));
byId("ask").addEventListener("submit", handled(mark));
afterSignIn(load);
