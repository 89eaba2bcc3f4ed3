// Wrap a view as an SVG or PDF file, as figures/files.py does.

/** In the page, a figure shares the page's glyphs. */
function toSvg(view, withGlyphs = true) {
  const body = view.drawing(SVG);
  const ids = withGlyphs ? [...new Set(Array.from(body.matchAll(/<use xlink:href="#([^"]+)"/g), (match) => match[1]))] : [];
  const paths = ids.map((id) => `<path id="${id}" d="${document.getElementById(id).getAttribute("d")}"/>`);
  return `${view.frame.svg}${body}</g><defs>${paths.sort().join("")}</defs></svg>`;
}

function pdfStream(entries, parts) {
  const content = new Blob(parts);
  return new Blob([`<< ${entries} /Length ${content.size} >>\nstream\n`, content, "\nendstream"]);
}

async function toPdf(view) {
  const operators = await through(view.drawing(PDF), new CompressionStream("deflate")).blob();
  const images = view.images.map(([url, entries, ranges]) => {
    const bytes = fromBase64(url.split(",")[1]);
    return pdfStream(entries, ranges.map((ends) => bytes.subarray(...ends)));
  });
  const objects = [view.frame.pdf, pdfStream("/Filter /FlateDecode", [operators]), ...DATA.pdfObjects.map(fromBase64), ...images];
  const header = new Blob(["%PDF-1.4\n%", Uint8Array.of(0xe2, 0xe3, 0xcf, 0xd3), "\n"]);
  const bodies = objects.map((object, i) => new Blob([`${i + 1} 0 obj\n`, object, "\nendobj\n"]));
  let offset = header.size, table = `xref\n0 ${bodies.length + 1}\n0000000000 65535 f \n`;
  for (const body of bodies) {
    table += `${String(offset).padStart(10, "0")} 00000 n \n`;
    offset += body.size;
  }
  const trailer = `trailer\n<< /Size ${bodies.length + 1} /Root 3 0 R >>\nstartxref\n${offset}\n%%EOF\n`;
  return new Blob([header, ...bodies, table, trailer]);
}
