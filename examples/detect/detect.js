// Finds the objects in photos with a DETR-like model, and draws their boxes on the originals.
//
//   npm ci && npm install --no-save onnxruntime-web
//   python examples/detect/export.py facebook/detr-resnet-50
//   node examples/detect/detect.js facebook/detr-resnet-50 PHOTO...
//
// Each photo gets a line of JSON, and a drawing in detected/. Boxes are in the upright photo's pixels.

import { mkdir, readFile, writeFile } from "node:fs/promises";
import { basename } from "node:path";
import { InferenceSession, Tensor } from "onnxruntime-web";
import { createPool } from "patchfeed";

const LEAST_SCORE = 0.7;

const [name, ...photos] = process.argv.slice(2);
if (photos.length === 0) {
  console.error("usage: node detect.js OWNER/NAME PHOTO...");
  process.exit(2);
}

const labels = JSON.parse(await readFile(`models/${name}/labels.json`, "utf8"));
const session = await InferenceSession.create(await readFile(`models/${name}/model.onnx`));
const pool = await createPool({ recipe: `hf://${name}` });
try {
  await mkdir("detected", { recursive: true });
  for await (const outcome of pool.each(photos)) {
    if (!outcome.ok) {
      console.error(`${JSON.stringify(outcome.key)}: ${outcome.error.stage}: ${outcome.error.message}`);
      process.exitCode = 1;
      continue;
    }
    const objects = await detect(outcome);
    const drawing = `detected/${photos.indexOf(outcome.key)}-${basename(outcome.key)}.svg`;
    await writeFile(drawing, draw(await readFile(outcome.key), outcome.info, objects));
    console.log(JSON.stringify({ key: outcome.key, drawing, objects }));
  }
} finally {
  await pool.close();
  await session.release();
}

async function detect({ tensors, info }) {
  const { type, data, dims } = tensors.pixel_values;
  const [, height, width] = dims;
  const outputs = await session.run({ pixel_values: new Tensor(type, data, [1, ...dims]) });
  const [, queries, classes] = outputs.logits.dims;
  const objects = [];
  for (let query = 0; query < queries; query++) {
    const { label, score } = best(outputs.logits.data.subarray(query * classes, (query + 1) * classes));
    if (score <= LEAST_SCORE) continue;
    // The model gives a centre and a size, as shares of its own input.
    const [x, y, w, h] = outputs.pred_boxes.data.subarray(query * 4, query * 4 + 4);
    const seen = [(x - w / 2) * width, (y - h / 2) * height, (x + w / 2) * width, (y + h / 2) * height];
    objects.push({ label, score, box: pool.recipe.mapBox(info, seen, "model", "upright") });
  }
  return objects;
}

/** The likeliest class but the last, which stands for no object. */
function best(logits) {
  const odds = Array.from(logits, Math.exp);
  const top = Math.max(...odds.slice(0, -1));
  return { label: labels[odds.indexOf(top)], score: top / odds.reduce((sum, each) => sum + each) };
}

/** An SVG that holds the photo's own file, which a browser turns upright as patchfeed does. */
function draw(file, { format, source: { width, height } }, objects) {
  const unit = Math.max(width, height) / 400;
  const text = (words) => words.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
  const marks = objects.map(
    ({ label, score, box: [left, top, right, bottom] }) => `
  <rect x="${left}" y="${top}" width="${right - left}" height="${bottom - top}" fill="none" stroke="lime"/>
  <text x="${left + 2 * unit}" y="${top + 10 * unit}">${text(label)} ${score.toFixed(2)}</text>`,
  );
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}"
    fill="lime" stroke-width="${unit}" font-family="sans-serif" font-size="${10 * unit}">
  <image width="${width}" height="${height}" href="data:image/${format};base64,${file.toString("base64")}"/>${marks.join("")}
</svg>
`;
}
