import { collect, equal, fingerprint, range, test } from "./harness.js";
import { bmp } from "./pictures.js";

test("a position and a recipe that version 0.1.0 saved give the batches that it gave", async (t) => {
  const { runs } = await (await fetch(`${t.server}/suite/released.json`)).json();
  const inputs = range(6).map((index) => bmp(60 + 9 * index, 50));
  for (const { recipe, options, position, rest } of runs) {
    const pool = await t.pool({ recipe: new File([JSON.stringify(recipe)], "recipe.json"), workers: 1 });
    const batches = await collect(pool.loader(inputs, { ...options, resume: position }));
    equal(
      batches.map(({ indices, tensors }) => [indices, fingerprint(tensors.pixel_values.data)]),
      rest,
    );
  }
});
