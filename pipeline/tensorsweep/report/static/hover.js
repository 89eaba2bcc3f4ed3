// The values under the pointer.

const tooltip = document.getElementById("tooltip");
const COUNTS = ["runs", "pairs", "successes", "failed", "not_converged", "infeasible", "pending", "unmeasured"];

function readable(value) {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "–" : value > 0 ? "∞" : "−∞";
  const tiny = value !== 0 && Math.abs(value) < 1e-3;
  return (tiny ? value.toExponential(2) : String(+value.toPrecision(4))).replace(/^-/, "−");
}

function describePoint(view, line, point) {
  const [y, low, high] = ["y", "low", "high"].map((role) => view.role(role, line)?.[point] ?? NaN);
  const counts = view.spec.columns
    .filter(({ name }) => COUNTS.includes(name))
    .map((column) => [view.values(column, line)[point], column.name.replace("_", " ")])
    .filter(([count]) => count > 0);
  const failed = known(y) && !Number.isFinite(y) && counts.some(([, name]) => name === "failed");
  const xColumn = view.spec.columns[view.spec.roles.x];
  const x = xColumn ? `at ${xColumn.name} ${readable(view.role("x", line)[point])}` : "";
  const interval = known(low, high) ? `${view.spec.bandLabel} ${readable(low)} to ${readable(high)}` : "";
  const details = [interval, x, counts.map((count) => count.join(" ")).join(", ")].filter(Boolean);
  const name = view.across.names[line];
  const toggle = [...document.querySelectorAll("[data-solver]")].find(({ dataset }) => dataset.solver === view.across.keys[line]);
  return element(
    "div",
    ...(toggle ? [toggle.nextSibling.cloneNode(true), `${name}: `] : [`${view.across.title} = ${name}: `]),
    element("b", failed ? "failed" : readable(y)),
    element("small", ` ${details.join(" · ")}`),
  );
}

/** The lines and the point nearest to a place in the frame; null outside the plot. */
function pointAt(view, x, y) {
  const { box } = view.frame, u = (x - box.left) / box.width, v = (y - box.bottom) / box.height;
  if (view.spec.kind === "heatmap") {
    const line = view.lines[Math.floor(v * view.lines.length)], point = Math.floor(u * view.points.length);
    return line !== undefined && point in view.points ? { lines: [line], point } : null;
  }
  if (Math.abs(u - 0.5) > 0.55 || Math.abs(v - 0.5) > 0.55) return null;
  let nearest = null;
  for (const line of view.lines) {
    view.points.forEach((point) => {
      const at = view.spot(line, point), ownX = "x" in view.spec.roles;
      // Where the lines share their x values, all are read off together.
      const distance = Math.hypot(at[0] - x, ownX ? at[1] - y : 0);
      const lines = ownX ? [line] : view.lines;
      if (known(...at) && distance < (nearest?.distance ?? Infinity)) nearest = { distance, lines, point };
    });
  }
  return nearest;
}

function showValues(view, svg, event) {
  const bounds = svg.getBoundingClientRect(), zoom = DATA.width / bounds.width;
  const found = pointAt(view, (event.clientX - bounds.left) * zoom, (bounds.bottom - event.clientY) * zoom);
  hideValues();
  if (!found) return;
  const { lines, point } = found, name = view.along.names[point];
  const heading = name ? [element("b", `${view.along.title} = ${name}`)] : [];
  tooltip.replaceChildren(...heading, ...lines.map((line) => describePoint(view, line, point)));
  tooltip.hidden = false;
  tooltip.style.left = "0";
  const { offsetWidth: width, offsetHeight: height } = tooltip, below = event.clientY + 18;
  tooltip.style.left = `${Math.max(4, Math.min(event.clientX + 14, innerWidth - width - 20))}px`;
  tooltip.style.top = `${below + height < innerHeight ? below : Math.max(0, below - height - 30)}px`;
  if (view.spec.kind === "heatmap") return;
  const spots = lines.map((line) => view.spot(line, point)).filter((at) => known(...at));
  const rings = spots.map(([x, y]) => `<circle cx="${x}" cy="${view.frame.height - y}" r="3.6"/>`);
  svg.insertAdjacentHTML("beforeend", `<g id="rings" fill="none" stroke="#1c2430" stroke-width="0.5">${rings.join("")}</g>`);
}

function hideValues() {
  tooltip.hidden = true;
  document.getElementById("rings")?.remove();
}
