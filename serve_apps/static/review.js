// The page on which a teacher assigns pages, and corrects transcripts, scores and feedback.

import { afterSignIn, byId, call, element, everyPage, framed, handled, tagOf } from "./page.js";

let students = [];
let items = [];

const labelled = (words, control) => element("label", "", words, control);
const field = (tag, properties) => Object.assign(document.createElement(tag), properties);
const button = (words, name, className = "") => field("button", { textContent: words, name, className });
const studentOptions = () => students.map((each) => new Option(`${each.name} (${each.student_id})`.trim(), each.student_id));

function choice(name, options, value = "") {
  const select = field("select", { name });
  select.append(...options);
  select.value = value;
  return select;
}

function pictures(count, path, query, words) {
  const holder = element("div", "pictures");
  const load = (_, index) => call(`${path}?${new URLSearchParams({ ...query, number: index + 1 })}`);
  handled(async () => {
    for (const blob of await Promise.all(Array.from({ length: count }, load))) holder.append(framed(blob, words));
  })();
  return holder;
}

function answerCard(answer, note = "") {
  const key = { student_id: answer.student_id, item_id: answer.item_id, attempt: answer.attempt };
  const isScanned = answer.transcript !== null;
  const isWaiting = answer.status === "review";
  const shownScore = answer.score === null || isWaiting ? "" : String(Math.round(100 * answer.score));
  const suggested = isWaiting && answer.score !== null ? `The model suggests ${Math.round(100 * answer.score)}` : "";
  const transcript = field("textarea", { name: "transcript", rows: 3, value: answer.transcript ?? "" });
  const score = field("input", { name: "score", type: "number", min: 0, max: 100, value: shownScore, placeholder: suggested });
  const feedback = field("textarea", { name: "feedback", rows: 3, value: isWaiting ? "" : answer.feedback });
  const owner = choice("owner", studentOptions(), answer.student_id);
  const work = element(
    "div",
    "",
    element("h3", "", answer.question || answer.item_id),
    element("p", "", tagOf(answer), ` ${answer.name || answer.student_id} · ${answer.item_id}`, answer.is_corrected && " · checked by a teacher"),
    answer.typed && element("blockquote", "", answer.typed),
    pictures(answer.pictures, "review/scan", key, "The student's writing"),
    answer.review_reason && element("p", "", element("b", "", "Why it needs a teacher. "), answer.review_reason),
    element("p", "quiet", `Reference: ${answer.reference_answers.join(" / ")}`),
  );
  const actions = [
    button("Save changes", "save"),
    isScanned && answer.score === null && isWaiting && button("The transcript is right", "read", "plain"),
    !isWaiting && button("Approve the feedback", "approve", "plain"),
  ];
  const form = element(
    "form",
    "stack",
    isScanned && labelled("What it says", transcript),
    element("div", "pair", labelled("Score, in percent", score), labelled("Whose it is", owner)),
    labelled("Feedback", feedback),
    element("div", "actions", actions, element("span", "quiet note", note)),
  );
  const card = element("article", "answer", work, form);
  form.addEventListener("submit", handled(async ({ submitter }) => {
    const changes = {};
    if (isScanned && (transcript.value !== answer.transcript || submitter.name === "read")) changes.transcript = transcript.value;
    if (score.value !== shownScore && score.value !== "") changes.score = score.value / 100;
    if (feedback.value && (feedback.value !== answer.feedback || submitter.name === "approve")) changes.feedback = feedback.value;
    if (owner.value !== answer.student_id) changes.to_student_id = owner.value;
    if (!Object.keys(changes).length) throw new Error("Nothing was changed.");
    const { answers } = await call("review/answer", { ...key, ...changes });
    if (changes.to_student_id) return show();
    card.replaceWith(answerCard(answers[0], "Saved."));
  }));
  return card;
}

function pageCard(page) {
  const owner = choice("owner", [new Option("Choose a student…", ""), ...studentOptions()]);
  const itemOptions = () => items.map((each) => new Option(`${each.item_id}: ${each.question.slice(0, 60)}`, `item_id ${each.item_id}`));
  const what = choice("what", [new Option("Choose…", ""), ...(page.is_worksheet ? [] : itemOptions())]);
  owner.addEventListener("change", handled(async () => {
    if (!page.is_worksheet || !owner.value) return;
    const { sheets } = await call(`review/sheets?${new URLSearchParams({ student_id: owner.value })}`);
    what.replaceChildren(new Option("Choose…", ""), ...sheets.map((each) => new Option(each.label, `sheet_code ${each.code}`)));
  }));
  const printedFor = students.find((each) => each.student_id === page.student_id);
  const work = element(
    "div",
    "",
    element("h3", "", `${page.file}, page ${page.page}`),
    element("p", "", page.reason, printedFor && ` It was printed for ${printedFor.name || printedFor.student_id}.`),
    pictures(page.pictures, "review/page", { page_id: page.page_id }, "The page"),
  );
  const form = element(
    "form",
    "stack",
    labelled("Whose it is", owner),
    !page.student_id && labelled(page.is_worksheet ? "Which sheet it is" : "What it answers", what),
    element("div", "actions", button("Assign and mark", "assign"), button("It is nobody's answer", "dismiss", "plain")),
  );
  const card = element("article", "page", work, form);
  form.addEventListener("submit", handled(async ({ submitter }) => {
    const [kind, ...rest] = what.value.split(" ");
    if (submitter.name === "assign" && !owner.value) throw new Error("Choose a student first.");
    const chosen = submitter.name === "assign" ? { student_id: owner.value, ...(kind && { [kind]: rest.join(" ") }) } : { dismiss: true };
    const { answers } = await call("review/page", { page_id: page.page_id, ...chosen });
    card.replaceWith(...answers.map((each) => answerCard(each, "Assigned and marked.")));
  }));
  return card;
}

async function show() {
  const student_id = byId("whose").value;
  const { answers, pages, more } = await call(`review?${new URLSearchParams(student_id ? { student_id } : {})}`);
  if (student_id !== byId("whose").value) return; // Another has been chosen since.
  byId("pages").replaceChildren(...(pages.length ? [element("h2", "", "Pages that were not matched"), ...pages.map(pageCard)] : []));
  byId("answers").replaceChildren(
    element("h2", "", student_id ? "Answers, newest first" : "Answers to check"),
    ...answers.map((each) => answerCard(each)),
    element("p", "quiet", more ? "There are more than are shown." : answers.length ? "" : "There are none."),
  );
}

byId("whose").addEventListener("change", handled(show));
afterSignIn(async () => {
  students = (await everyPage("students", "student_id")).sort((a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }));
  items = (await everyPage("items", "item_id")).filter((each) => each.can_be_marked);
  byId("whose").replaceChildren(new Option("Whatever waits for a teacher", ""), ...studentOptions());
  await show();
});
