// The page's data, and small helpers.

const fromBase64 = (text) => {
  const binary = atob(text), bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
};
const through = (bytes, stream) => new Response(new Blob([bytes]).stream().pipeThrough(stream));
const range = (count) => [...Array(count).keys()];

const packed = fromBase64(document.getElementById("payload").textContent);
const DATA = await through(packed, new DecompressionStream("gzip")).json();
const TYPES = { f4: Float32Array, i2: Int16Array, i4: Int32Array };
const ARRAYS = DATA.arrays.map(([type, text]) => new TYPES[type](fromBase64(text).buffer));
const known = (...values) => !values.some(Number.isNaN);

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
  link.download = `${DATA.name}-${name}`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}
