// What the pages share: the key, calls to the API, and building elements. Text is only ever set as text.

export const byId = (id) => document.getElementById(id);
export const percent = (share) => `${Math.round(100 * share)}%`;

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.flat().filter((each) => each || each === 0));
  return made;
}

export async function call(path, body) {
  const isForm = body instanceof FormData;
  const response = await fetch(`v1/${path}`, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${sessionStorage.getItem("key")}` },
    body: isForm ? body : JSON.stringify(body),
  });
  if (!response.ok) {
    const problem = await response.json().catch(() => ({}));
    throw Object.assign(new Error(problem.error?.message ?? response.statusText), { status: response.status });
  }
  return response.headers.get("content-type").startsWith("image/") ? response.blob() : response.json();
}

export async function everyPage(name, key) {
  const found = [];
  for (;;) {
    const page = (await call(`${name}?${new URLSearchParams({ after: found.at(-1)?.[key] ?? "" })}`))[name];
    if (!page.length) return found;
    found.push(...page);
  }
}

// An event handler that shows what went wrong, and keeps its button down until it is done.
export const handled = (work) => async (event) => {
  event?.preventDefault();
  byId("problem").hidden = true;
  if (event?.submitter) event.submitter.disabled = true;
  try {
    await work(event);
  } catch (error) {
    const words = error.status === 401 ? "That key is not known, or has been revoked." : error.message;
    Object.assign(byId("problem"), { hidden: false, textContent: words });
    byId("sign-in").hidden &&= error.status !== 401;
  } finally {
    if (event?.submitter) event.submitter.disabled = false;
  }
};

export function afterSignIn(start) {
  const open = handled(async (event) => {
    if (event) sessionStorage.setItem("key", byId("key").value.trim());
    await start();
    byId("sign-in").hidden = true;
    byId("work").hidden = false;
  });
  byId("sign-in").addEventListener("submit", open);
  if (sessionStorage.getItem("key")) open();
}

// A picture, with a numbered frame for each box. A missing box keeps its number.
export function framed(blob, words, boxes = []) {
  const image = Object.assign(new Image(), { src: URL.createObjectURL(blob), alt: words });
  const whole = element("span", "boxed", image);
  image.onload = () => URL.revokeObjectURL(image.src);
  image.onerror = () => whole.remove(); // A browser cannot draw every kind of scan.
  const frames = new Map();
  boxes.forEach((box, index) => {
    if (box?.page !== 1) return;
    const place = {
      left: `${(100 * box.left) / box.width}%`,
      top: `${(100 * box.top) / box.height}%`,
      width: `${(100 * (box.right - box.left)) / box.width}%`,
      height: `${(100 * (box.bottom - box.top)) / box.height}%`,
    };
    const key = JSON.stringify(place);
    if (frames.has(key)) return frames.get(key).firstChild.append(`,${index + 1}`);
    frames.set(key, whole.appendChild(element("i", "", element("b", "n", index + 1))));
    Object.assign(frames.get(key).style, place);
  });
  return whole;
}

export function tagOf(mark) {
  const words = { review: "For a teacher", blank: "Blank" }[mark.status];
  if (words) return element("span", `tag ${mark.status}`, words);
  const verdict = mark.verdict[0].toUpperCase() + mark.verdict.slice(1);
  return element("span", `tag ${mark.verdict}`, `${verdict} · ${percent(mark.score)}`);
}
