/** The conversions around Rust's `Gauge`. */

import type { Rules } from "#dataset-bindings";
import { pictureOver, shapesAndBytes } from "../tensors.js";
import type { Gauge, Info, Recipe } from "../types.js";

const picturesIn = (infos: readonly Info[]) => JSON.stringify(infos.flatMap((info) => info.pictures ?? info));

export function gaugeOf(rules: Rules, recipe: Recipe): Gauge {
  const gauge = new rules.Gauge(JSON.stringify(recipe));
  const { plain, ...about } = JSON.parse(gauge.about());
  return {
    ...about,
    plain: JSON.parse(plain),
    geometry: (info) => JSON.parse(rules.Gauge.geometry(JSON.stringify(info))),
    room: (infos) => JSON.parse(gauge.room(picturesIn(infos))),
    mixes: (infos) => JSON.parse(rules.Gauge.mixes(JSON.stringify(infos))),
    patchAt: ({ rows, columns }, row, column) => gauge.patchAt(rows, columns, row, column),
    pictures: (infos, tensors) =>
      gauge
        .pictures(picturesIn(infos), ...shapesAndBytes(tensors))
        .map((views) => views.map((tiles) => tiles.map(pictureOver))),
  } satisfies Gauge;
}
