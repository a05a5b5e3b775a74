// Holds the chosen files and the user's edits, and sends them at each step of a launch.

const [page, chosen, clear, formPart, planPart] = ["launch", "chosen", "clear", "form", "plan"].map((id) =>
  document.getElementById(id),
);
const INVITATION = chosen.textContent;
const NO_PLAN = "The plan comes here. Nothing changes until you accept it.";
// By path: the files of the last folder, and those that were chosen one by one.
let [folder, loose] = [new Map(), new Map()];
// What the user has set, by the control's key. It outlasts the form, which is drawn again for each
// choice of files, template or environments. Only these values are sent.
const edits = new Map();
let initial = new Map();
// Each grows with a request, so that the answer to an older one is dropped.
const turns = { form: 0, plan: 0 };

const parse = (html) => new DOMParser().parseFromString(html, "text/html").body;
const controls = (selector) => [...formPart.querySelectorAll(selector)];
const keyOf = ({ name, dataset }) => JSON.stringify([name, dataset.parameter, dataset.empty]);
const stateOf = (control) => (control.type === "checkbox" ? "checked" : "value");

function say(className, text) {
  planPart.replaceChildren(Object.assign(document.createElement("p"), { className, textContent: text }));
}

async function content(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  try {
    return { text: new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes) };
  } catch {
    return { base64: btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join("")) };
  }
}

const sizeOf = (entries) => [...entries].reduce((sum, [, { size }]) => sum + size, 0);

async function choose(input) {
  const path = (file) => file.webkitRelativePath.replace(/^[^/]*\//, "") || file.name;
  const all = [...input.files].map((file) => [path(file), file]);
  const added = new Map(all.filter(([path]) => !/(^|\/)\.[^/]*\//.test(path)));
  input.value = "";
  const others = [...(input.webkitdirectory ? [] : folder), ...loose].filter(([path]) => !added.has(path));
  if (sizeOf(added) + sizeOf(others) > page.dataset.limit) {
    turns.plan += 1;
    say("problem", `The files must be at most ${page.dataset.limit / 1024} KiB in all.`);
    return;
  }
  const read = async ([path, file]) => [path, { size: file.size, content: await content(file) }];
  const entries = await Promise.all([...added].map(read));
  if (input.webkitdirectory) [folder, loose] = [new Map(entries), new Map(others)];
  else loose = new Map([...loose, ...entries]);
  await showFiles();
}

async function showFiles() {
  const files = new Map([...folder, ...loose]);
  const count = `${files.size} ${files.size === 1 ? "file" : "files"}, ${Math.ceil(sizeOf(files) / 1024)} KiB`;
  chosen.textContent = files.size ? count : INVITATION;
  clear.hidden = !files.size;
  if (files.size || "stored" in page.dataset) await showForm();
}

function request() {
  const data = new FormData(formPart.querySelector("form") ?? undefined);
  const edited = (selector) => controls(selector).filter((control) => edits.has(keyOf(control)));
  return {
    files: Object.fromEntries([...folder, ...loose].map(([path, file]) => [path, file.content])),
    template: edited("[name=template]")[0]?.value ?? "",
    environments: data.getAll("environment"),
    dropped: controls("[name=environment]:not(:checked)").map((box) => box.value),
    name: data.get("stack") ?? "",
    values: Object.fromEntries(edited("[data-parameter]").map((it) => [it.dataset.parameter, it.value])),
    emptied: controls("[data-empty]:checked").map((box) => box.dataset.empty),
    full: data.has("full"),
    offline: data.has("offline"),
  };
}

// Gives the answer's text, or shows the problem and gives nothing.
async function send(step, waiting, acceptance = {}) {
  const part = step === "form" ? "form" : "plan";
  turns.plan += 1;
  const own = ++turns[part];
  say("empty", waiting);
  const headers = { "content-type": "application/json" };
  try {
    const body = JSON.stringify({ ...request(), ...acceptance });
    const reply = await fetch(`${location.pathname}/${step}`, { method: "POST", headers, body });
    const text = await reply.text();
    if (own !== turns[part]) return null;
    if (reply.ok) return text;
    planPart.replaceChildren(parse(text).querySelector(".problem") ?? `${reply.status} ${reply.statusText}`);
  } catch {
    say("problem", "calor did not answer.");
  }
  return null;
}

function dropPlan() {
  turns.plan += 1;
  say("empty", NO_PLAN);
  for (const box of controls("[data-empty]")) {
    box.parentElement.previousElementSibling.querySelector("[data-parameter]").disabled = box.checked;
  }
}

async function showForm(focus = "[name=stack], [data-parameter]") {
  const html = await send("form", "Reading the template…");
  if (!html) return;
  formPart.replaceChildren(...parse(html).children);
  const kept = controls("input:not([name=environment]), select, textarea");
  initial = new Map(kept.map((control) => [control, control[stateOf(control)]]));
  for (const control of kept.filter((control) => edits.has(keyOf(control)))) {
    const value = edits.get(keyOf(control));
    const isOffered = !control.options || [...control.options].some((option) => option.value === value);
    if (isOffered) control[stateOf(control)] = value;
    else edits.delete(keyOf(control));
  }
  dropPlan();
  formPart.querySelector(focus)?.focus();
}

page.addEventListener("change", ({ target }) => {
  if (target.type === "file") choose(target);
  else if (target.name === "template") showForm("[name=template]");
  else if (target.name === "environment") showForm(`[name=environment][value="${CSS.escape(target.value)}"]`);
});

clear.addEventListener("click", () => {
  [folder, loose] = [new Map(), new Map()];
  turns.form += 1;
  formPart.replaceChildren();
  dropPlan();
  showFiles();
});

formPart.addEventListener("input", ({ target }) => {
  const value = target[stateOf(target)];
  if (target.dataset.parameter && value === initial.get(target)) edits.delete(keyOf(target));
  else edits.set(keyOf(target), value);
  dropPlan();
});

// Text is typed into a `textarea`, as an `input` would make spaces of pasted line ends.
formPart.addEventListener("keydown", (event) => {
  const { key, shiftKey, isComposing, target } = event;
  if (key !== "Enter" || shiftKey || isComposing || !target.matches(".text") || target.value.includes("\n")) return;
  event.preventDefault();
  target.form.requestSubmit();
});

formPart.addEventListener("submit", async (event) => {
  event.preventDefault();
  const html = await send("plan", "Planning…");
  if (html) planPart.replaceChildren(...parse(html).children);
  planPart.focus();
});

planPart.addEventListener("submit", async (event) => {
  event.preventDefault();
  formPart.inert = true;
  const answer = await send("start", "Starting…", Object.fromEntries(new FormData(event.target)));
  if (answer) location.assign(JSON.parse(answer).location);
  formPart.inert = false;
});

showFiles();
