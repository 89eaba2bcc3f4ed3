// A figure's card: its selectors, its plot and its buttons.

const hiddenSolvers = new Set();
const WRITERS = { pdf: toPdf, csv: toCsv, svg: (view) => new XMLSerializer().serializeToString(toSvg(view)) };

class FigureCard {
  constructor(card) {
    this.card = card;
    this.plot = card.querySelector(".plot");
    this.inputs = [...card.querySelectorAll("[data-dim]")];
    for (const button of card.querySelectorAll("[data-download]")) {
      const format = button.dataset.download;
      button.onclick = async () => download(`${this.view.fileName}.${format}`, await WRITERS[format](this.view));
    }
    card.querySelector("[data-enlarge]").onclick = ({ target }) => {
      const large = card.classList.toggle("large");
      target.ariaPressed = large;
      target.textContent = large ? "Shrink" : "Enlarge";
      card.scrollIntoView({ block: "nearest" });
    };
    this.draw();
    if (this.view.panels) return;
    this.plot.onpointermove = this.plot.onpointerdown = (event) => showValues(this.view, this.plot.firstChild, event);
    this.plot.onmouseleave = hideValues;
  }

  draw() {
    const position = Object.fromEntries(this.inputs.map((input) => [input.dataset.dim, +input.value]));
    this.view = new View(this.card.dataset.figure, position, hiddenSolvers);
    this.plot.replaceChildren(toSvg(this.view));
    this.card.querySelector("output")?.replaceChildren(this.view.panels.label);
    this.card.querySelector(".remark").textContent = this.view.panels ? "" : remarkOn(this.view);
  }

  /** Move the selector of the same name, if it has the same choice. */
  follow(leader) {
    const wanted = leader.selectedOptions?.[0].text;
    const select = this.inputs.find((input) => input.dataset.dim === leader.dataset.dim);
    const option = [...(select?.options ?? [])].find(({ text }) => text === wanted);
    if (option) option.selected = true;
    if (option || select === leader) this.draw();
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
  const heat = view.spec.kind === "heatmap";
  const crosses = (heat ? [] : view.lines).flatMap((line) => placed(view, line)).filter(({ at, inside }) => known(...at) && !inside);
  const meaning = crosses.some(({ value }) => !Number.isFinite(value)) ? "failed or infinite" : "off the scale, such as 0 on a log axis";
  return [
    some("failed") && "Some runs here failed, and count as the worst.",
    some("pending") && "Some runs here are pending.",
    some("unmeasured") && "Some runs here have no value, and are left out.",
    heat && !values.every(Number.isFinite) && "Grey cells are failed or infinite.",
    crosses.length && `A cross on the frame is ${meaning}.`,
  ].filter(Boolean).join(" ");
}
