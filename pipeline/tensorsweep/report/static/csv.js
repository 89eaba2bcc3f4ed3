// A view as CSV. Its text arrives already guarded against being read as a formula.

function csvCell(value) {
  if (typeof value === "string") return /[",\r\n]/.test(value) ? `"${value.replaceAll('"', '""')}"` : value;
  if (Number.isFinite(value)) return String(+value.toPrecision(7));
  return Number.isNaN(value) ? "" : value > 0 ? "inf" : "-inf";
}

function chartRows(view) {
  const { spec } = view, dims = [...spec.selectors, spec.across, spec.along];
  const header = [...dims.flatMap((dim) => spec.axes[dim].columns.map(([name]) => name)), ...spec.columns.map(({ name }) => name)];
  const rows = view.lines.flatMap((line) => {
    const columns = spec.columns.map((column) => view.values(column, line));
    return view.points.map((point) => {
      const position = { ...view.position, [spec.across]: line, [spec.along]: point };
      const labels = dims.flatMap((dim) => spec.axes[dim].columns.map(([, values]) => values[position[dim] ?? 0]));
      return [...labels, ...columns.map((values) => values[point])];
    });
  });
  return [header, ...rows];
}

/** A line for each row of pixels. A scalar image's colours are turned back into its values. */
async function pixelRows(view) {
  const { captions, scalar, signed, range: [low, high] } = view.panels, { palette } = view.spec;
  const levels = new Map(palette.map((rgb, level) => [rgb.join(), level / (palette.length - 1)]));
  const level = (rgb) => (signed ? levels.get(rgb.join()) : rgb[0] / 255);
  const images = await Promise.all(view.images.map(([url]) => pixelsOf(url)));
  const rows = images.flatMap(({ width, height, data }, panel) =>
    (scalar[panel] ? ["value"] : ["red", "green", "blue"]).flatMap((channel, c) =>
      range(height).map((row) => {
        const colors = range(width).map((column) => data.subarray(4 * (row * width + column)).subarray(0, 3));
        const values = colors.map((rgb) => (scalar[panel] ? low + (high - low) * level(rgb) : rgb[c] / 255));
        return [captions[panel], channel, row, ...values.map((value) => +value.toPrecision(4))];
      })));
  return [["panel", "channel", "row", ...range(Math.max(...images.map(({ width }) => width)))], ...rows];
}

async function toCsv(view) {
  const rows = view.panels ? await pixelRows(view) : chartRows(view);
  if (view.spec.warning) rows.forEach((row, i) => row.unshift(i ? view.spec.warning : "file warning"));
  return rows.map((row) => `${row.map(csvCell).join(",")}\r\n`).join("");
}
