"use strict";
const [filters, search, shown, more] = ["filters", "search", "shown", "more"].map((id) => document.getElementById(id));
const buttons = filters.querySelectorAll("button");
const atOnce = Number(filters.dataset.atOnce);
const rows = Array.from(document.querySelectorAll(".rd-row"), (element) => ({
  element,
  text: element.firstElementChild.textContent.toLowerCase(),
}));
let wanted = "";
let listed = 0;

function list(most) {
  const words = search.value.trim().toLowerCase();
  let found = 0;
  for (const { element, text } of rows) {
    const matches = (!wanted || element.dataset.status === wanted) && text.includes(words);
    element.hidden = !matches || ++found > most;
  }
  listed = Math.min(found, most);
  shown.textContent = `Showing ${listed.toLocaleString("en")} of ${found.toLocaleString("en")}`;
  more.hidden = listed === found;
}

function unfold(row) {
  const folded = row.querySelector(":scope > script");
  if (folded) folded.outerHTML = `<div class="rd-stack">${folded.textContent}</div>`;
}

for (const button of buttons) {
  button.addEventListener("click", () => {
    wanted = button.value;
    for (const other of buttons) other.setAttribute("aria-pressed", other === button);
    list(atOnce);
  });
}
search.addEventListener("input", () => list(atOnce));
more.addEventListener("click", () => list(listed * 2));
document.addEventListener("toggle", (event) => unfold(event.target), true);
filters.hidden = false;
list(atOnce);
