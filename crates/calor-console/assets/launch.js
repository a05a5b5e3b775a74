// Holds the chosen files, and sends them with the form's values at each step of a launch.

const [page, chosen, formPart, planPart] = ["launch", "chosen", "form", "plan"].map((id) =>
  document.getElementById(id),
);
let files = {};
// Grows with each edit and request, so that an answer to an older form is dropped.
let turn = 0;

function say(part, className, text) {
  part.replaceChildren(Object.assign(document.createElement("p"), { className, textContent: text }));
}

async function content(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  try {
    return { text: new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes) };
  } catch {
    return { base64: btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join("")) };
  }
}

async function choose(input) {
  const path = (file) => file.webkitRelativePath.replace(/^[^/]*\//, "") || file.name;
  const wanted = [...input.files].filter((file) => !/(^|\/)\.[^/]*\//.test(path(file)));
  input.value = "";
  turn += 1;
  formPart.replaceChildren();
  const bytes = wanted.reduce((sum, file) => sum + file.size, 0);
  chosen.textContent = `${wanted.length} ${wanted.length === 1 ? "file" : "files"}, ${Math.ceil(bytes / 1024)} KiB`;
  if (bytes > page.dataset.limit) {
    say(planPart, "problem", `The files must be at most ${page.dataset.limit / 1024} KiB in all.`);
    return;
  }
  const read = async (file) => [path(file), await content(file)];
  files = Object.fromEntries(await Promise.all(wanted.map(read)));
  await showForm();
}

function request(plan) {
  const form = formPart.querySelector("form");
  const data = new FormData(form ?? undefined);
  const fields = [...formPart.querySelectorAll("[data-parameter]")];
  return {
    files,
    template: data.get("template") ?? "",
    environments: data.getAll("environment"),
    name: data.get("stack") ?? "",
    values: Object.fromEntries(fields.map((field) => [field.dataset.parameter, field.value])),
    full: data.has("full"),
    offline: data.has("offline"),
    plan,
  };
}

// Gives the answer's text, or shows the problem and gives nothing.
async function send(step, waiting, plan = "") {
  const own = ++turn;
  say(planPart, "empty", waiting);
  const headers = { "content-type": "application/json" };
  try {
    const body = JSON.stringify(request(plan));
    const reply = await fetch(`${location.pathname}/${step}`, { method: "POST", headers, body });
    const text = await reply.text();
    if (own !== turn) return null;
    if (reply.ok) return text;
    planPart.replaceChildren(parse(text).querySelector(".problem") ?? `${reply.status} ${reply.statusText}`);
  } catch {
    say(planPart, "problem", "calor did not answer.");
  }
  return null;
}

const parse = (html) => new DOMParser().parseFromString(html, "text/html").body;

async function showForm(focus) {
  const html = await send("form", "Reading the template…");
  if (!html) return;
  formPart.replaceChildren(...parse(html).children);
  say(planPart, "empty", "The plan comes here. Nothing changes until you accept it.");
  formPart.querySelector(focus ?? "[name=stack], [data-parameter]")?.focus();
}

page.addEventListener("change", ({ target }) => {
  if (target.type === "file") choose(target);
  else if (target.name === "template") showForm("[name=template]");
  else if (target.name === "environment") showForm(`[value="${CSS.escape(target.value)}"]`);
});

formPart.addEventListener("input", () => {
  turn += 1;
  say(planPart, "empty", "The plan comes here. Nothing changes until you accept it.");
});

formPart.addEventListener("submit", async (event) => {
  event.preventDefault();
  const html = await send("plan", "Planning…");
  if (html) planPart.replaceChildren(...parse(html).children);
  planPart.focus();
});

planPart.addEventListener("click", async ({ target }) => {
  if (target.id !== "start") return;
  formPart.inert = true;
  const answer = await send("start", "Starting…", target.dataset.plan);
  if (answer) location.assign(JSON.parse(answer).location);
  formPart.inert = false;
});

if ("stored" in page.dataset) showForm();
