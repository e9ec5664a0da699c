"use strict";
// The page is complete without this script, which adds the filters and the copy buttons.
const form = document.querySelector(".filters");
const fields = form.elements;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const rows = all("tr[data-verdict]");
const isFiltered = () => ["text", "verdict", "level", "api"].some((name) => fields[name].value.trim());

function matches(row) {
  // The matrix has each run's message only as the title of its cell.
  const messages = all("td[title]:not(:has(.pass))", row).map((cell) => cell.title);
  const content = [row.textContent, row.dataset.words, ...messages].join(" ").toLowerCase();
  return (
    fields.text.value.toLowerCase().split(/[\s()]+/).every((word) => content.includes(word)) &&
    ["", ...row.dataset.verdict.split(" ")].includes(fields.verdict.value) &&
    ["", row.dataset.level].includes(fields.level.value) &&
    ["", row.closest(".api").dataset.api].includes(fields.api.value)
  );
}

function applyFilters() {
  const filtered = isFiltered();
  for (const row of rows) row.hidden = filtered && !matches(row);
  for (const part of all(".api, .rows")) part.hidden = !part.querySelector("tr[data-verdict]:not([hidden])");
  for (const fold of all("details.rows")) fold.open = filtered;
  const count = rows.filter((row) => !row.hidden).length;
  form.querySelector("output").textContent = filtered ? `${count} of ${rows.length} shown` : `${rows.length} in all`;
  document.querySelector(".empty").hidden = count > 0;
}

function showOnly(verdict) {
  for (const name of ["text", "level", "api"]) fields[name].value = "";
  fields.verdict.value = verdict;
  applyFilters();
}

// The filters follow the reader down the table, which may become far shorter.
function keepPlace() {
  const section = form.closest("section");
  if (section.getBoundingClientRect().top < 0) section.scrollIntoView();
}

// Scrolls an element out from under the bars that stick above it, whatever their heights.
function uncover(element) {
  if (element.closest("nav, .filters, thead")) return;
  const bottoms = all("nav, .filters, thead")
    .filter((bar) => bar.parentElement.contains(element) && bar.parentElement !== element)
    .filter((bar) => getComputedStyle(bar).position === "sticky")
    .map((bar) => parseFloat(getComputedStyle(bar).top) + bar.offsetHeight + 6);
  const covered = Math.max(0, ...bottoms) - element.getBoundingClientRect().top;
  if (covered > 0) scrollBy(0, -covered);
}

function reveal(hash) {
  const target = all("[id]").find((each) => [each.id, encodeURIComponent(each.id)].includes(hash.slice(1)));
  if (!target) return;
  if (target.closest("[hidden]")) showOnly("");
  for (let around = target; (around = around.closest("details")); around = around.parentElement) around.open = true;
  if (target.matches(".failure, .group, .causes tr")) target.querySelector("details")?.setAttribute("open", "");
  target.scrollIntoView();
  uncover(target);
}

async function copy(button) {
  const code = button.parentElement.querySelector("code");
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    // A page that came over plain HTTP has no clipboard.
    getSelection().selectAllChildren(code);
    button.textContent = "Selected: copy it";
  }
}

function showDifference(grid) {
  const difference = grid.querySelector("mark")?.getBoundingClientRect();
  const frame = grid.getBoundingClientRect();
  if (difference) grid.scrollBy(difference.right - frame.right + 48, difference.bottom - frame.bottom + 96);
}

form.addEventListener("input", () => {
  keepPlace();
  applyFilters();
});
form.addEventListener("reset", (event) => {
  event.preventDefault();
  keepPlace();
  showOnly("");
});
form.addEventListener("submit", (event) => event.preventDefault());
document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#"]');
  if (link?.dataset.show) showOnly(link.dataset.show);
  // The address may be this link's already, and then nothing else happens.
  if (link) setTimeout(reveal, 0, link.hash);
});
document.addEventListener("focusin", ({ target }) => target.matches(":focus-visible") && uncover(target));
addEventListener("hashchange", () => reveal(location.hash));
addEventListener("beforeprint", () => {
  for (const details of all("details")) details.open = true;
});
// Going back restores the fields only after the page has loaded, and they then outrank its link.
addEventListener("pageshow", (event) => {
  if (event.persisted) return;
  applyFilters();
  const wentBack = performance.getEntriesByType("navigation")[0].type === "back_forward";
  if (!(wentBack && isFiltered())) reveal(location.hash);
});

form.hidden = false;
for (const button of all(".command button")) {
  button.hidden = false;
  button.addEventListener("click", () => copy(button));
  button.addEventListener("blur", () => (button.textContent = "Copy"));
}
for (const details of all(".failure > details")) {
  details.addEventListener("toggle", () => details.open && all(".array .scroll", details).forEach(showDifference));
  if (details.open) all(".array .scroll", details).forEach(showDifference);
}
