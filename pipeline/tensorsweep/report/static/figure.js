// A figure's card: its selectors, its plot and its buttons.

const hiddenSolvers = new Set();
const WRITERS = { pdf: toPdf, csv: toCsv, svg: toSvg };

class FigureCard {
  constructor(card) {
    this.card = card;
    this.spec = DATA.figures[card.dataset.figure];
    this.plot = card.querySelector(".plot");
    this.inputs = [...card.querySelectorAll("[data-dim]")];
    this.buttons = [...card.querySelectorAll("[data-download]")];
    this.lacking = new Map();
    for (const button of this.buttons) {
      const format = button.dataset.download;
      button.onclick = async () => download(`${this.view.fileName}.${format}`, await WRITERS[format](this.view));
    }
    card.querySelector("[data-enlarge]").onclick = ({ target }) => {
      const large = card.classList.toggle("large");
      target.setAttribute("aria-pressed", large);
      target.textContent = large ? "Shrink" : "Enlarge";
      card.scrollIntoView({ block: "nearest" });
    };
    this.draw();
    if (this.view.isGallery) return;
    this.plot.onpointermove = this.plot.onpointerdown = (event) =>
      this.plot.firstChild && showValues(this.view, this.plot.firstChild, event);
    this.plot.onmouseleave = hideValues;
  }

  draw() {
    const isOffered = this.offerVisibleSolvers();
    const position = Object.fromEntries(this.inputs.map((input) => [input.dataset.dim, +input.value]));
    const view = (this.view = new View(this.card.dataset.figure, position, hiddenSolvers));
    const isDrawn = Boolean(view.frame) && isOffered;
    this.plot.innerHTML = isDrawn ? toSvg(view, false) : "";
    for (const button of this.buttons) button.disabled = !isDrawn;
    this.card.querySelector("output")?.replaceChildren(view.panels?.label ?? "");
    const remarks = [...this.lacking.values()];
    if (!isDrawn) remarks.push(view.isGallery ? "No picture was kept at this position." : "Its solvers are hidden.");
    else if (!view.isGallery) remarks.push(remarkOn(view));
    this.card.querySelector(".remark").textContent = remarks.join(" ");
  }

  /** Take hidden solvers out of a map's selector. False if none is left. */
  offerVisibleSolvers() {
    if (!this.spec.selectors.includes("solver")) return true;
    const hidden = this.spec.axes.solver.keys.map((key) => hiddenSolvers.has(key));
    const select = this.inputs.find((input) => input.dataset.dim === "solver");
    for (const option of select?.options ?? []) option.hidden = option.disabled = hidden[option.index];
    if (select && hidden[select.selectedIndex] && hidden.includes(false)) select.selectedIndex = hidden.indexOf(false);
    return hidden.includes(false);
  }

  /** Move the selector of the same axis, or say that this figure lacks the choice. */
  follow(leader) {
    const { dim } = leader.dataset, axis = this.spec.axes[dim];
    if (!this.spec.selectors.includes(dim)) return;
    const input = this.inputs.find((input) => input.dataset.dim === dim);
    this.lacking.delete(dim);
    if (leader.type === "range") {
      if (input?.max === leader.max) input.value = leader.value;
    } else {
      const wanted = leader.selectedOptions[0].textContent, index = axis.names.indexOf(wanted);
      if (index < 0) this.lacking.set(dim, `This has no view at ${axis.title} = ${wanted}, so it did not move.`);
      else if (input) input.selectedIndex = index;
    }
    this.draw();
  }
}

/** What the reader needs to know about this view's missing or failed points. */
function remarkOn(view) {
  const values = view.lines.flatMap((line) => view.role("y", line)).filter((value) => known(value));
  if (!values.length) return "Nothing to show at this position.";
  const some = (name) => {
    const column = view.spec.columns.find((column) => column.name === name);
    return column && view.lines.some((line) => view.values(column, line).some((count) => count > 0));
  };
  const allFinite = values.every(Number.isFinite);
  const meaning = allFinite ? "off the scale, such as 0 on a log axis" : "failed or infinite";
  return [
    some("failed") && "Some runs here failed, and count as the worst.",
    some("pending") && "Some runs here are pending.",
    some("unmeasured") && "Some runs here have no value, and are left out.",
    view.spec.kind === "heatmap" && !allFinite && "Grey cells are failed or infinite.",
    view.strokes.some(([pen]) => view.spec.crosses.includes(pen)) && `A cross on the frame is ${meaning}.`,
  ].filter(Boolean).join(" ");
}
