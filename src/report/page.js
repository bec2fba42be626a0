// The page is whole without this. It adds sorting, searching, copying and tips.
"use strict";

function sortBy(heading) {
    const column = heading.cellIndex;
    const body = heading.closest("table").tBodies[0];
    const was = heading.getAttribute("aria-sort");
    const ascending = was ? was === "descending" : column === 0;
    const compare = body.rows[0]?.cells[column].dataset.value === undefined
        ? (a, b) => a.textContent.localeCompare(b.textContent, undefined, {numeric: true})
        : (a, b) => a.dataset.value - b.dataset.value;

    const rows = [...body.rows];
    rows.sort((a, b) => compare(a.cells[column], b.cells[column]) * (ascending ? 1 : -1));
    body.append(...rows);
    for (const other of heading.parentElement.cells)
        other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
}

const entries = [...document.querySelectorAll(".name")].map(name => ({
    element: name.parentElement,
    text: name.textContent.toLowerCase(),
    owner: name.querySelector(".owner")?.textContent.toLowerCase(),
}));
const owners = new Set(entries.map(entry => entry.owner));

// Every word must match. One that is an owner's whole name means that owner, if that finds anything.
function find(query) {
    const words = owners.has(query) ? [query] : query.split(/[\s()]+/);
    const strictly = entries.filter(entry =>
        words.every(word => owners.has(word) ? entry.owner === word : entry.text.includes(word)));
    return strictly.length ? strictly : entries.filter(entry => words.every(word => entry.text.includes(word)));
}

function describeSearch(text, found) {
    if (found.size)
        return `Showing only what matches \u201c${text}\u201d.`;
    const cut = document.querySelector(".cut") ? " The smallest ones are not on this page." : "";
    return `No owner or program matches \u201c${text}\u201d.${cut}`;
}

function showOnly(text) {
    const wanted = text.trim();
    const found = new Set(find(wanted.toLowerCase()));
    for (const entry of entries)
        entry.element.classList.toggle("unmatched", !found.has(entry));
    for (const section of document.querySelectorAll("section"))
        section.hidden = wanted !== "" && !section.querySelector(":not(.unmatched) > .name");
    document.body.classList.toggle("searching", wanted !== "");
    document.querySelector("#found").textContent = wanted && describeSearch(wanted, found);
    makeTabStop(visibleDots()[0]);
    tip.hidden = true;
}

// The dots share one tab stop, and the arrow keys move it.
function visibleDots() {
    return [...document.querySelectorAll("g:not(.unmatched) > circle")];
}

function makeTabStop(dot) {
    document.querySelector("circle[tabindex='0']")?.setAttribute("tabindex", -1);
    dot?.setAttribute("tabindex", 0);
}

function moveAmongDots(event) {
    const dots = visibleDots();
    const at = dots.indexOf(event.target);
    const places = {ArrowLeft: at - 1, ArrowDown: at - 1, ArrowRight: at + 1, ArrowUp: at + 1, Home: 0, End: dots.length - 1};
    if (at < 0 || !(event.key in places))
        return;
    event.preventDefault();
    const next = dots[places[event.key]] ?? event.target;
    makeTabStop(next);
    next.focus();
}

const tip = Object.assign(document.createElement("div"), {id: "tip", hidden: true});
tip.setAttribute("role", "tooltip");

function showTip(event) {
    const mark = event.target.closest(".tipped");
    tip.hidden = !mark;
    if (!mark)
        return;
    tip.textContent = `${mark.parentElement.querySelector(".name").textContent}\n${mark.getAttribute("aria-label")}`;
    const box = mark.getBoundingClientRect();
    const room = document.documentElement.clientWidth - tip.offsetWidth - 8;
    const above = box.top - tip.offsetHeight - 6;
    tip.style.left = `${scrollX + Math.max(8, Math.min(box.left + (box.width - tip.offsetWidth) / 2, room))}px`;
    tip.style.top = `${scrollY + (above < 0 ? box.bottom + 6 : above)}px`;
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

// A title would be shown a second time, by the browser, and only to a pointer.
for (const title of document.querySelectorAll("svg title")) {
    const mark = title.parentElement;
    mark.classList.add("tipped");
    mark.setAttribute("aria-label", title.textContent);
    mark.setAttribute("tabindex", mark.tagName === "circle" ? -1 : 0);
    title.remove();
}
makeTabStop(visibleDots()[0]);
document.body.append(tip);
// Not pointerover, which also fires when the focus scrolls the page under a resting pointer.
document.body.addEventListener("pointermove", showTip);
document.body.addEventListener("pointerdown", showTip);
document.body.addEventListener("focusin", showTip);
document.body.addEventListener("keydown", event => event.key === "Escape" ? tip.hidden = true : moveAmongDots(event));

const search = document.querySelector("input");
search.hidden = false;
search.addEventListener("input", () => showOnly(search.value));
