"use strict";
// The page is complete without this script, which adds the filters.
const form = document.querySelector(".filters");
const fields = form.elements;
const rows = [...document.querySelectorAll("tr[data-verdict]")];

function matches(row) {
  const words = fields.text.value.toLowerCase().split(/\s+/);
  const content = row.textContent.toLowerCase();
  return (
    words.every((word) => content.includes(word)) &&
    ["", ...row.dataset.verdict.split(" ")].includes(fields.verdict.value) &&
    ["", row.dataset.level].includes(fields.level.value) &&
    ["", row.dataset.api].includes(fields.api.value)
  );
}

function applyFilters() {
  for (const row of rows) row.hidden = !matches(row);
  for (const api of document.querySelectorAll(".api")) {
    api.hidden = !api.querySelector("tr[data-verdict]:not([hidden])");
    api.open = true;
  }
  const shown = rows.filter((row) => !row.hidden).length;
  form.querySelector("output").textContent = `${shown} of ${rows.length} shown`;
  document.querySelector(".empty").hidden = shown > 0;
}

function showOnly(verdict) {
  form.reset();
  fields.verdict.value = verdict;
  applyFilters();
}

form.addEventListener("input", () => {
  // The filters follow the reader down the table, which may now be far shorter.
  const section = form.closest("section");
  if (section.getBoundingClientRect().top < 0) section.scrollIntoView();
  applyFilters();
});
form.addEventListener("submit", (event) => event.preventDefault());
document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#"]');
  if (!link) return;
  const target = document.getElementById(link.getAttribute("href").slice(1));
  if (link.dataset.show) showOnly(link.dataset.show);
  else if (target?.closest("[hidden]")) showOnly("");
});
addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details")) details.open = true;
});
// Going back restores the fields only after the page has loaded.
addEventListener("pageshow", applyFilters);
form.hidden = false;

for (const grid of document.querySelectorAll(".array .scroll")) {
  const difference = grid.querySelector("mark")?.getBoundingClientRect();
  const frame = grid.getBoundingClientRect();
  if (difference) grid.scrollTo(difference.right - frame.right + 48, difference.bottom - frame.bottom + 96);
}
