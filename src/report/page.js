// The page is whole without this. It adds sorting, searching and copying.
"use strict";

function sortBy(heading) {
    const column = heading.cellIndex;
    const body = heading.closest("table").tBodies[0];
    const was = heading.getAttribute("aria-sort");
    const ascending = was ? was === "descending" : column === 0;
    const compare = column === 0
        ? (a, b) => a.textContent.localeCompare(b.textContent, undefined, {numeric: true})
        : (a, b) => a.dataset.value - b.dataset.value;

    const rows = [...body.rows];
    rows.sort((a, b) => compare(a.cells[column], b.cells[column]) * (ascending ? 1 : -1));
    body.append(...rows);
    for (const other of heading.parentElement.cells)
        other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
}

function showOnly(text) {
    const wanted = text.trim().toLowerCase();
    for (const name of document.querySelectorAll(".name"))
        name.parentElement.classList.toggle("unmatched", !name.textContent.toLowerCase().includes(wanted));
    for (const section of document.querySelectorAll("section"))
        section.hidden = wanted !== "" && !section.querySelector(":not(.unmatched) > .name");
}

async function copyLines(button) {
    const lines = button.previousElementSibling;
    try {
        await navigator.clipboard.writeText(lines.textContent);
        button.textContent = "Copied";
    } catch {
        getSelection().selectAllChildren(lines);
        button.textContent = "Selected";
    }
}

for (const heading of document.querySelectorAll("thead th"))
    heading.addEventListener("click", () => sortBy(heading));

for (const button of document.querySelectorAll(".paste button")) {
    button.hidden = false;
    button.addEventListener("click", () => copyLines(button));
}

const search = document.querySelector("input");
search.hidden = false;
search.addEventListener("input", () => showOnly(search.value));
