// Keeps a page current by fetching it again and changing only what differs, so that focus,
// scrolling and typed text stay. Links and filters within a page work the same way.

// The rest between two fetches is this many times the last one's length, if that is longer.
const REST = 3;
const TYPING_PAUSE = 150;

const main = document.getElementById("main");
let pending = new AbortController();
let timer;
let opener;

function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName || old.id !== fresh.id) {
    old.replaceWith(fresh);
  } else if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
  } else {
    for (const name of old.getAttributeNames()) {
      if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    }
    for (const { name, value } of fresh.attributes) {
      if (old.getAttribute(name) !== value) old.setAttribute(name, value);
    }
    const [before, after] = [[...old.childNodes], [...fresh.childNodes]];
    after.forEach((child, at) => (at < before.length ? morph(before[at], child) : old.append(child)));
    before.slice(after.length).forEach((child) => child.remove());
  }
}

// Says whether the page is now current. `seen` is the version that need not be sent again.
async function refresh(seen = "") {
  clearTimeout(timer);
  pending.abort();
  pending = new AbortController();
  const [{ signal }, began] = [pending, performance.now()];
  let isCurrent = false;
  // Until an answer comes, what is shown may belong to another URL.
  main.dataset.version = seen;
  try {
    const reply = await fetch(location.href, { headers: { "x-calor-seen": seen }, signal });
    // The session has ended, or the stack is gone.
    if (reply.redirected || [404, 410].includes(reply.status)) {
      location.reload();
      return false;
    }
    if (reply.status === 200) {
      const page = new DOMParser().parseFromString(await reply.text(), "text/html");
      document.title = page.title;
      morph(main, page.getElementById("main"));
      document.dispatchEvent(new Event("redrawn"));
    }
    isCurrent = reply.ok;
  } catch {
    if (signal.aborted) return false;
  }
  document.getElementById("offline").hidden = isCurrent;
  schedule(REST * (performance.now() - began));
  return isCurrent;
}

function schedule(least = 0) {
  clearTimeout(timer);
  if (!main.dataset.live || document.hidden) return;
  timer = setTimeout(() => refresh(main.dataset.version), Math.max(main.dataset.live, least));
}

async function follow(link, url) {
  const [before, after] = [new URLSearchParams(location.search), url.searchParams];
  const isInPanel = link.closest("#panel");
  history.pushState(null, "", url);
  if (!(await refresh())) return;
  const panel = document.getElementById("panel");
  if (panel && before.get("resource") !== after.get("resource")) {
    panel.scrollTop = 0;
    if (!isInPanel) opener = link;
    // From a box or a row, the arrow keys go on working. Tab leads into the panel.
    if (link.matches("[data-item]")) link.scrollIntoView({ block: "nearest", inline: "nearest" });
    else panel.focus();
  } else if (isInPanel) {
    if (!main.contains(document.activeElement)) opener?.focus();
  } else {
    main.querySelector(".content > :last-child [data-item]")?.focus();
  }
}

if (main.dataset.live) {
  main.addEventListener("click", (event) => {
    const link = event.target.closest("a[href]");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    const url = new URL(link.getAttribute("href"), location.href);
    if (url.pathname !== location.pathname) return;
    event.preventDefault();
    follow(link, url);
  });
  main.addEventListener("input", ({ target: { form } }) => {
    if (!form?.matches("[data-filter]")) return;
    history.replaceState(null, "", `?${new URLSearchParams(new FormData(form))}`);
    pending.abort();
    clearTimeout(timer);
    timer = setTimeout(refresh, TYPING_PAUSE);
  });
  main.addEventListener("submit", (event) => {
    event.preventDefault();
    main.querySelector("[data-item]")?.focus();
  });
  addEventListener("popstate", () => refresh());
  document.addEventListener("visibilitychange", () => schedule());
  schedule();
}
