// Wire the page together.

const cards = [...document.querySelectorAll("[data-figure]")].map((card) => new FigureCard(card));
document.querySelectorAll("[data-table]").forEach(setUpTable);

for (const input of document.querySelectorAll("[data-dim]")) {
  input.oninput = () => cards.forEach((card) => card.follow(input));
}

for (const toggle of document.querySelectorAll("[data-solver]")) {
  toggle.onchange = () => {
    hiddenSolvers[toggle.checked ? "delete" : "add"](toggle.dataset.solver);
    cards.filter((card) => !card.view.isGallery).forEach((card) => card.draw());
  };
}

for (const link of document.querySelectorAll(".findings a")) {
  link.onclick = () => document.getElementById(link.hash.slice(1)).setAttribute("open", "");
}

addEventListener("scroll", hideValues);
document.body.dataset.ready = "true";
