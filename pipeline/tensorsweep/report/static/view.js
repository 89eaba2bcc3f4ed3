// One view of a figure: the pieces that figures/ drew for it, joined as SVG or as PDF operators.

const SVG = 0, PDF = 1;

function transformed(format, matrix, body) {
  const numbers = matrix.map((value) => +value.toFixed(4)).join(" ");
  return format === SVG ? `<g transform="matrix(${numbers})">${body}</g>` : `q ${numbers} cm\n${body}Q\n`;
}

/** A figure at one position of its selectors, without the hidden solvers. */
class View {
  constructor(key, position, hidden) {
    this.key = key;
    this.spec = DATA.figures[key];
    this.position = position;
    this.index = this.offset(this.spec.selectors, position);
    this.frame = this.spec.frames[ARRAYS[this.spec.frameOfView][this.index]];
    this.isGallery = this.spec.kind === "gallery";
    this.panels = this.spec.views?.[this.index];
    if (this.isGallery) return;
    this.along = this.spec.axes[this.spec.along];
    this.across = this.spec.axes[this.spec.across];
    this.lines = range(this.across.names.length).filter((i) => !hidden.has(this.across.keys[i]));
    this.points = range(this.along.names.length);
  }

  offset(dims, position) {
    return dims.reduce((sum, dim) => sum * this.spec.axes[dim].names.length + (position[dim] ?? 0), 0);
  }

  /** A column's value at each point of one line. */
  values(column, line) {
    const position = { ...this.position, [this.spec.across]: line };
    return this.points.map((point) => {
      position[this.spec.along] = point;
      return ARRAYS[column.array][this.offset(column.dims, position)];
    });
  }

  role(name, line) {
    const column = this.spec.columns[this.spec.roles[name]];
    return column && this.values(column, line);
  }

  /** Where a point is drawn, or NaN. */
  spot(line, point) {
    const at = (this.index * this.across.names.length + line) * this.points.length + point;
    return this.spec.spots.map((array) => (ARRAYS[array][at] < 0 ? NaN : ARRAYS[array][at] / DATA.steps));
  }

  /** The visible pens, each with its points as [coordinates, whether a stroke starts there]. */
  get strokes() {
    const [codes, x, y] = this.spec.marks.map((array) => ARRAYS[array]), offsets = ARRAYS[this.spec.offsets];
    const strokes = new Map();
    for (let i = offsets[this.index]; i < offsets[this.index + 1]; i++) {
      const pen = codes[i] >> 1;
      if (!strokes.has(pen)) strokes.set(pen, []);
      strokes.get(pen).push([`${x[i] / DATA.steps} ${y[i] / DATA.steps}`, codes[i] & 1]);
    }
    const isVisible = (line) => line < 0 || this.lines.includes(line);
    return [...strokes].filter(([pen]) => isVisible(this.spec.penLines[pen]));
  }

  get isWhole() {
    return this.lines.length === this.across.names.length;
  }

  /** A map's remaining rows share its height. */
  rowMatrix(line) {
    const { bottom, height } = this.frame.box, scale = this.across.names.length / this.lines.length;
    const start = bottom + (height * line) / this.across.names.length;
    return [1, 0, 0, scale, 0, bottom + (height * this.lines.indexOf(line)) / this.lines.length - scale * start];
  }

  marks(format) {
    return this.strokes.map(([pen, points]) => {
      const [opening, first, later, closing] = this.spec.pens[pen][format], line = this.spec.penLines[pen];
      const body = opening + points.map(([at, starts]) => (starts ? first : later).replace("@", at)).join("") + closing;
      return this.spec.kind === "heatmap" && !this.isWhole ? transformed(format, this.rowMatrix(line), body) : body;
    });
  }

  /** The legend's entries or the rows' labels that remain, closed up. */
  entries(format) {
    const { entries, slots, box } = this.frame, count = this.across.names.length;
    const kept = range(entries.length).filter((i) => i >= count || this.lines.includes(i));
    return kept.map((entry, place) => {
      const body = DATA.pieces[entries[entry]][format];
      if (this.isWhole) return body;
      const shift = slots.length
        ? slots[place].map((value, axis) => value - slots[entry][axis])
        : [0, box.height * ((place + 0.5) / kept.length - (entry + 0.5) / count)];
      return transformed(format, [1, 0, 0, 1, ...shift], body);
    });
  }

  get images() {
    return (this.panels?.images ?? []).map((image) => DATA.images[image]);
  }

  drawing(format) {
    const piece = (number) => DATA.pieces[number][format];
    const data = this.isGallery
      ? this.images.map(([url], i) => piece(this.panels.pieces[i]).replace("@", url))
      : this.marks(format);
    const words = this.spec.choices.map(([dim, pieces]) => piece(pieces[this.position[dim]]));
    const header = transformed(format, [1, 0, 0, 1, 0, this.frame.headerAt], piece(this.spec.header) + words.join(""));
    const entries = this.isGallery ? [] : this.entries(format);
    return [piece(this.frame.base), ...data, piece(this.frame.top), ...entries, header].join("");
  }

  get fileName() {
    if (this.isGallery) return this.panels.file;
    const parts = this.spec.selectors.map((dim) => this.spec.axes[dim].files[this.position[dim] ?? 0]);
    return [this.key, ...parts.filter(Boolean)].join("-").slice(0, 200);
  }
}
