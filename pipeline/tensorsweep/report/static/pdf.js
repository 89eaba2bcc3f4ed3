// A view as PDF: the objects of matplotlib's frame, fonts included, around a new content stream.

const PDF_OPERATORS = { M: "m", L: "l", C: "c", Z: "h" };
const latin1 = (text) => Uint8Array.from(text, (character) => character.charCodeAt(0));
const pdfColor = (hex) => [1, 3, 5].map((i) => short(parseInt(hex.slice(i, i + 2), 16) / 255)).join(" ");

function pdfShape(shape, transparency) {
  return [
    shape.translucent ? `${transparency} gs` : "",
    shape.fill ? `${pdfColor(shape.fill)} rg` : "",
    shape.stroke ? `${pdfColor(shape.stroke)} RG ${shape.width} w 0 J 1 j [${(shape.dash ?? []).join(" ")}] 0 d` : "",
    ...shape.path.map(([operator, ...xy]) => [...xy.map(short), PDF_OPERATORS[operator]].join(" ")),
    shape.fill && shape.stroke ? "B" : shape.fill ? "f" : "S",
  ].join("\n");
}

async function pdfImage({ url, box }) {
  const { width, height, data } = await pixelsOf(url);
  const hex = Array.from(data.filter((_, i) => i % 4 < 3), (byte) => byte.toString(16).padStart(2, "0"));
  const matrix = [box.width, 0, 0, box.height, box.left, box.bottom].map(short).join(" ");
  return `${matrix} cm\nBI /W ${width} /H ${height} /CS /RGB /BPC 8 /F /AHx ID\n${hex.join("")}>\nEI`;
}

async function toPdf(view) {
  const { objects, content, base, layers, transparency, trailer } = view.frame.pdf;
  const parts = [
    ...shapesOf(view).map((shape) => pdfShape(shape, transparency)),
    ...(await Promise.all(view.images.map(pdfImage))),
    ...view.legend.map(({ name, dx, dy }) => `1 0 0 1 ${short(dx)} ${short(dy)} cm\n${layers[name]}`),
  ];
  const operators = [base, ...parts.map((part) => `q\n${part}\nQ`), layers.end].join("\n");
  const stream = await through(latin1(operators), new CompressionStream("deflate")).blob();
  const head = `${content} 0 obj\n<< /Length ${stream.size} /Filter /FlateDecode >>\nstream\n`;
  const bodies = objects.map((object, i) =>
    new Blob(i + 1 === content ? [head, stream, "\nendstream\nendobj\n"] : [fromBase64(object)]));

  const header = latin1("%PDF-1.4\n%\xac\xdc\xab\xba\n");
  let offset = header.length, table = `xref\n0 ${bodies.length + 1}\n0000000000 65535 f \n`;
  for (const body of bodies) {
    table += `${String(offset).padStart(10, "0")} 00000 n \n`;
    offset += body.size;
  }
  return new Blob([header, ...bodies, table, trailer, `startxref\n${offset}\n%%EOF\n`]);
}
