// A view as SVG: matplotlib's frame with the view's marks put in.

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

function svgNode(tag, attributes, ...children) {
  const node = document.createElementNS(SVG_NAMESPACE, tag);
  for (const [name, value] of Object.entries(attributes)) if (value) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function svgShape(shape) {
  return svgNode("path", {
    d: shape.path.map(([operator, ...xy]) => operator + xy.map(short).join(" ")).join(""),
    fill: shape.fill ?? "none",
    opacity: shape.translucent && MARKS.band,
    stroke: shape.stroke,
    "stroke-width": shape.width,
    "stroke-dasharray": shape.dash?.join(" "),
  });
}

function svgImage({ url, box }, height) {
  const image = svgNode("image", {
    x: box.left,
    y: height - box.bottom - box.height,
    width: box.width,
    height: box.height,
    preserveAspectRatio: "none",
    style: url.startsWith("data:image/png") && "image-rendering: pixelated",
  });
  image.setAttributeNS("http://www.w3.org/1999/xlink", "xlink:href", url);
  return image;
}

function toSvg(view) {
  const parsed = new DOMParser().parseFromString(view.frame.svg, "image/svg+xml");
  const svg = document.importNode(parsed.documentElement, true), height = view.frame.size[1];
  const upward = svgNode("g", { transform: `matrix(1 0 0 -1 0 ${height})` }, ...shapesOf(view).map(svgShape));
  svg.querySelector("[data-layer=marks]").append(upward, ...view.images.map((image) => svgImage(image, height)));
  const legend = new Map(view.legend.map((entry) => [entry.name, entry]));
  for (const group of svg.querySelectorAll("[data-layer^=legend]")) {
    const entry = legend.get(group.dataset.layer);
    if (entry) group.setAttribute("transform", `translate(${entry.dx} ${-entry.dy})`);
    else group.remove();
  }
  return svg;
}

/** A solver's line and marker, for use in text. */
function swatch(style) {
  const line = stroke(polyline([[-8, 0], [8, 0]]), style.color, MARKS.line, style.dash);
  const shapes = [line, ...markers([[0, 0]], style)].map(svgShape);
  return svgNode("svg", { viewBox: "-8 -4 16 8" }, svgNode("g", { transform: "scale(1 -1)" }, ...shapes));
}
