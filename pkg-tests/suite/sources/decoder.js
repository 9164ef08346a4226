// A decoder for files of a T, a width, a height and grey pixels.

export async function decode(file) {
  if (file[0] !== 0x54) return undefined;
  if (file.length < 3) throw new Error("no size");
  return { format: "tiny", width: file[1], height: file[2], channels: 1, data: file.subarray(3) };
}
