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
  const x = view.spec.x ? `at ${view.spec.x} ${readable(view.role("x", line)[point])}` : "";
  const interval = known(low, high) ? `[${readable(low)}, ${readable(high)}]` : "";
  const details = [interval, x, counts.map((count) => count.join(" ")).join(", ")].filter(Boolean);
  const style = view.style(line), name = view.across.names[line];
  return element(
    "div",
    ...(style ? [swatch(style), `${name}: `] : [`${view.across.title} = ${name}: `]),
    element("b", failed ? "failed" : readable(y)),
    element("small", ` ${details.join(" · ")}`),
  );
}

/** The lines and the point nearest to a place in the frame; null outside the plot. */
function pointAt(view, x, y) {
  const { box } = view.frame, u = (x - box.left) / box.width, v = (y - box.bottom) / box.height;
  if (view.spec.kind === "heatmap") {
    const line = Math.floor(v * view.across.names.length), point = Math.floor(u * view.points.length);
    return view.lines.includes(line) && point in view.points ? { lines: [line], point } : null;
  }
  if (Math.abs(u - 0.5) > 0.55 || Math.abs(v - 0.5) > 0.55) return null;
  let nearest = null;
  for (const line of view.lines) {
    placed(view, line).forEach(({ at }, point) => {
      // Where the lines share their x values, all are read off together.
      const distance = Math.hypot(at[0] - x, view.spec.x ? at[1] - y : 0);
      const lines = view.spec.x ? [line] : view.lines;
      if (known(...at) && distance < (nearest?.distance ?? Infinity)) nearest = { distance, lines, point };
    });
  }
  return nearest;
}

function showValues(view, svg, event) {
  const bounds = svg.getBoundingClientRect(), zoom = view.frame.size[0] / bounds.width;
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
  const rings = lines.map((line) => placed(view, line)[point].at).filter((at) => known(...at));
  const ring = ([cx, y]) => svgNode("circle", { cx, cy: view.frame.size[1] - y, r: 3.6 });
  svg.append(svgNode("g", { id: "rings", fill: "none", stroke: "#1c2430", "stroke-width": 0.5 }, ...rings.map(ring)));
}

function hideValues() {
  tooltip.hidden = true;
  document.getElementById("rings")?.remove();
}
