// Runs before the page is drawn, so that a chosen theme does not flash.

const chosen = localStorage.getItem("theme");
if (chosen) document.documentElement.dataset.theme = chosen;

document.addEventListener("click", (event) => {
  if (!event.target.closest("#theme")) return;
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  dataset.theme = (dataset.theme ?? system) === "dark" ? "light" : "dark";
  if (dataset.theme === system) localStorage.removeItem("theme");
  else localStorage.setItem("theme", dataset.theme);
});
