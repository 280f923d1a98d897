const words = new Intl.Collator("en", { numeric: true });

function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of header.parentNode.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const rows = [...body.rows].sort((first, second) => {
    const [a, b] = [first, second].map((row) => row.cells[header.cellIndex]);
    const [x, y] = [a.dataset.v, b.dataset.v];
    if (x === "" || y === "") return (x === "") - (y === "");
    return sign * (x === undefined ? words.compare(a.textContent, b.textContent) : x - y);
  });
  body.append(...rows);
}

function highlight(charts, name) {
  for (const series of charts.querySelectorAll("g[data-name]")) {
    series.classList.toggle("dim", name !== null && series.dataset.name !== name);
  }
}

for (const header of document.querySelectorAll("th")) header.addEventListener("click", () => sortBy(header));

for (const entry of document.querySelectorAll(".legend li")) {
  entry.addEventListener("mouseenter", () => highlight(entry.parentNode.parentNode, entry.dataset.name));
  entry.addEventListener("mouseleave", () => highlight(entry.parentNode.parentNode, null));
}

const hints = new ResizeObserver((boxes) => {
  for (const { target: box } of boxes) {
    box.nextElementSibling.hidden = box.scrollWidth <= box.clientWidth + 1 && box.scrollHeight <= box.clientHeight + 1;
  }
});
for (const box of document.querySelectorAll(".scroll")) hints.observe(box);

// In a notebook's frame, a link to a part would otherwise load the notebook's own address.
for (const link of document.querySelectorAll("nav a")) {
  link.addEventListener("click", (event) => {
    if (window.parent === window) return;
    event.preventDefault();
    document.querySelector(link.hash).scrollIntoView();
  });
}

let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("details:not([open])")];
  for (const fold of folded) fold.open = true;
});
addEventListener("afterprint", () => {
  for (const fold of folded) fold.open = false;
});
