// Pictures whose every pixel is known.

export const pixel = (x, y) => [x & 255, y & 255, (x * 7 + y * 13) & 255];

/** A 24-bit BMP of `pixel`. */
export function bmp(width, height) {
  const stride = Math.ceil((width * 3) / 4) * 4;
  const bytes = new Uint8Array(54 + stride * height);
  const header = new DataView(bytes.buffer);
  bytes.set([0x42, 0x4d]);
  const fields = { 2: bytes.length, 10: 54, 14: 40, 18: width, 22: height, 26: 1 | (24 << 16) };
  for (const [at, value] of Object.entries(fields)) header.setUint32(Number(at), value, true);
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) bytes.set(pixel(x, y).reverse(), 54 + (height - 1 - y) * stride + x * 3);
  }
  return bytes;
}

export const garbage = () => new TextEncoder().encode("this is not a picture");
