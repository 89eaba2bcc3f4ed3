// The page's data: unpacking it, and reading one view of a figure.

const fromBase64 = (text) => {
  const binary = atob(text), bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
};
const through = (bytes, stream) => new Response(new Blob([bytes]).stream().pipeThrough(stream));
const range = (count) => [...Array(count).keys()];

const packed = fromBase64(document.getElementById("payload").textContent);
const DATA = await through(packed, new DecompressionStream("gzip")).json();
const ARRAYS = DATA.arrays.map((text) => new Float32Array(fromBase64(text).buffer));
const STYLES = new Map(DATA.styles);
const MARKS = DATA.marks;

/** A figure at one position of its selectors, without the hidden solvers. */
class View {
  constructor(key, position, hidden) {
    this.key = key;
    this.spec = DATA.figures[key];
    this.position = position;
    this.index = this.offset(this.spec.selectors, position);
    this.frame = this.spec.frames[ARRAYS[this.spec.frameOfView][this.index]];
    if (this.spec.kind === "gallery") {
      this.panels = this.spec.views[this.index];
      return;
    }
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
    return this.spec.roles[name] && this.values(this.spec.roles[name], line);
  }

  style(line) {
    return STYLES.get(this.across.keys[line]);
  }

  /** The legend's entries that remain, each with its shift into the first free slot. */
  get legend() {
    const slots = this.frame.slots;
    const kept = range(slots.length).filter((i) => i >= this.across.names.length || this.lines.includes(i));
    return kept.map((entry, slot) => ({
      name: `legend${entry}`,
      dx: slots[slot][0] - slots[entry][0],
      dy: slots[slot][1] - slots[entry][1],
    }));
  }

  get images() {
    return (this.panels?.images ?? []).map((image, i) => ({ url: this.spec.urls[image], box: this.frame.boxes[i] }));
  }

  get fileName() {
    const parts = this.spec.selectors.map((dim) => this.spec.axes[dim].files[this.position[dim] ?? 0]);
    return [this.key, ...parts.filter(Boolean)].join("-").slice(0, 240);
  }
}

/** An image's size and RGBA bytes. */
async function pixelsOf(url) {
  const image = new Image();
  image.src = url;
  await image.decode();
  const context = new OffscreenCanvas(image.width, image.height).getContext("2d");
  context.drawImage(image, 0, 0);
  return context.getImageData(0, 0, image.width, image.height);
}

function download(name, content) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content]));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}
