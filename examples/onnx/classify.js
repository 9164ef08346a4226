// Classifies pictures with an ONNX model: patchfeed's tensors go to onnxruntime as they are.
//
//   npm ci && npm install --no-save onnxruntime-web
//   node examples/onnx/classify.js MODEL.onnx RECIPE PICTURE...
//
// RECIPE is a name such as vit, a preprocessor_config.json, or the model's folder.

import { readFile } from "node:fs/promises";
import { InferenceSession, Tensor } from "onnxruntime-web";
import { createPool } from "patchfeed";

const [modelFile, recipe, ...pictures] = process.argv.slice(2);
if (pictures.length === 0) {
  console.error("usage: node classify.js MODEL.onnx RECIPE PICTURE...");
  process.exit(2);
}

const session = await InferenceSession.create(await readFile(modelFile));
const pool = await createPool({ recipe });
try {
  // Many exported models fix their batch size at 1. The workers load ahead all the same.
  for await (const { keys, tensors, errors } of pool.loader(pictures, { batchSize: 1 })) {
    for (const { key, stage, message } of errors) {
      console.error(`${JSON.stringify(key)}: ${stage}: ${message}`);
      process.exitCode = 1;
    }
    if (keys.length === 0) continue;

    const outputs = await session.run(feeds(tensors));
    const { data } = outputs.logits ?? outputs[session.outputNames[0]];
    const top = data.reduce((best, logit, index) => (logit > data[best] ? index : best), 0);
    console.log(`${JSON.stringify(keys[0])}: class ${top}, logit ${data[top].toFixed(4)}`);
  }
} finally {
  await pool.close();
  await session.release();
}

/** The model's inputs, by name. A lone input takes a lone tensor, whatever each is called. */
function feeds(tensors) {
  const names = Object.keys(tensors);
  const lone = names.length === 1 && session.inputNames.length === 1;
  return Object.fromEntries(
    session.inputNames.map((input) => {
      const tensor = tensors[lone ? names[0] : input];
      if (!tensor) throw new Error(`the model wants ${input}, and the recipe makes ${names.join(", ")}`);
      return [input, new Tensor(tensor.type, tensor.data, tensor.dims)];
    }),
  );
}
