// A view's data as shapes, in points with y upward. It mirrors figures/marks.py.
// A shape is { path: [[operator, ...coordinates]], stroke, width, dash, fill, translucent }.

const clip = (fraction) => Math.min(Math.max(fraction, 0), 1);
const known = (...values) => !values.some(Number.isNaN);

function fractionOf(scale, value) {
  const stretch = (x) => (scale.log ? Math.log10(Math.max(x, 0)) : x);
  return (stretch(value) - stretch(scale.low)) / (stretch(scale.high) - stretch(scale.low));
}

/** A line through the points, lifted wherever one is unknown. */
function polyline(points) {
  const command = (point, i) => [i && known(...points[i - 1]) ? "L" : "M", ...point];
  return points.map(command).filter(([, x, y]) => known(x, y));
}

const polygon = (points) => [...polyline(points), ["Z"]];
const stroke = (path, color, width, dash) => ({ path, stroke: color, width, dash });

function markers(points, style) {
  const moved = ([x, y]) => style.marker.map(([op, ...xy]) => [op, ...xy.map((v, i) => v + (i % 2 ? y : x))]);
  const fill = style.hollow ? "#ffffff" : style.color;
  return points.map((point) => ({ ...stroke(moved(point), style.color, MARKS.edge), fill }));
}

/** Where a line's points lie. One that is off the scale is put on the frame. */
function placed(view, line, role = "y") {
  const { box, x, y } = view.frame, xs = view.role("x", line);
  return view.role(role, line).map((value, i) => {
    const u = fractionOf(x, xs[i]), v = fractionOf(y, value);
    const at = [box.left + box.width * clip(u), box.bottom + box.height * clip(v)];
    return { at, v, value, inside: u === clip(u) && v === clip(v) };
  });
}

function spread(view, line) {
  const [middle, low, high] = ["y", "low", "high"].map((role) => placed(view, line, role));
  const color = view.style(line).color, runs = [];
  for (const i of view.points.filter((i) => middle[i].inside && known(...low[i].at, ...high[i].at))) {
    if (view.spec.joined && runs.at(-1)?.at(-1) === i - 1) runs.at(-1).push(i);
    else runs.push([i]);
  }
  return runs.map((run) => {
    const outline = [...run.map((i) => low[i].at), ...run.map((i) => high[i].at).reverse()];
    if (run.length > 1) return { path: polygon(outline), fill: color, translucent: true };
    return stroke(polyline(outline), color, MARKS.edge);
  });
}

function baseline(view, line) {
  const points = placed(view, line, "baseline").map(({ at, v }) => (v >= 0 ? at : [NaN, NaN]));
  const dashes = () => points.flatMap(([x, y]) => polyline([[x - 5, y], [x + 5, y]]));
  const { width, dash } = MARKS.baseline;
  return stroke(view.spec.joined ? polyline(points) : dashes(), view.style(line).color, width, dash);
}

function series(view, line) {
  const points = placed(view, line), style = view.style(line), { joined } = view.spec;
  const step = !joined || points.length <= MARKS.markers ? 1 : Math.ceil((2 * points.length) / MARKS.markers);
  const alone = (i) => !points[i - 1]?.inside && !points[i + 1]?.inside;
  const marked = points.filter((point, i) => point.inside && (i % step === 0 || alone(i)));
  const path = joined ? polyline(points.map(({ at, inside }) => (inside ? at : [NaN, NaN]))) : [];
  const cross = ({ at: [x, y] }) =>
    [1, -1].flatMap((s) => polyline([[x - MARKS.cross, y - s * MARKS.cross], [x + MARKS.cross, y + s * MARKS.cross]]));
  return [
    stroke(path, style.color, MARKS.line, style.dash),
    ...markers(marked.map(({ at }) => at), style),
    stroke(points.filter(({ inside }) => !inside).flatMap(cross), style.color, MARKS.line),
  ];
}

function curves(view) {
  const { roles } = view.spec;
  const behind = (line) => [...(roles.low ? spread(view, line) : []), ...(roles.baseline ? [baseline(view, line)] : [])];
  return [...view.lines.flatMap(behind), ...view.lines.flatMap((line) => series(view, line))];
}

function heatMap(view) {
  const { box, y: scale } = view.frame, colors = [...MARKS.heat, MARKS.failed];
  const width = box.width / view.points.length, height = box.height / view.across.names.length;
  const corner = (column, row) => [box.left + column * width, box.bottom + row * height];
  const paths = colors.map(() => []);
  for (const row of view.lines) {
    view.role("y", row).forEach((value, column) => {
      const shade = Math.round(clip(fractionOf(scale, value)) * (MARKS.heat.length - 1));
      const square = [[0, 0], [1, 0], [1, 1], [0, 1]].map(([i, j]) => corner(column + i, row + j));
      if (known(value)) paths[Number.isFinite(value) ? shade : MARKS.heat.length].push(...polygon(square));
    });
  }
  const cells = colors.map((color, i) => ({ ...stroke(paths[i], color, 0.2), fill: color }));
  if (!view.spec.roles.contour) return cells;
  const steps = range(view.across.names.length).flatMap((row) => {
    const column = view.lines.includes(row) ? view.role("contour", row)[0] + 0.5 : NaN;
    return [corner(column, row), corner(column, row + 1)];
  });
  return [...cells, ...MARKS.contour.map(([color, thickness]) => stroke(polyline(steps), color, thickness))];
}

function shapesOf(view) {
  const shapes = view.panels ? [] : view.spec.kind === "heatmap" ? heatMap(view) : curves(view);
  return shapes.filter((shape) => shape.path.length);
}

const short = (number) => String(+number.toFixed(3));
