"""Runs a model over a folder or bucket of pictures on Ray Data, and writes a Parquet table.

    python examples/python/ray_data.py PHOTOS OUT --recipe hf://google/vit-base-patch16-224

Ray reads the files and spreads them over its machines. The recipe is read once, here, and travels
to each actor in the pickled Preprocessor. A file that does not load costs its own row.
"""

import argparse
from typing import Any

import numpy as np
import patchfeed
import ray


class Embed:
    def __init__(self, preprocessor: patchfeed.Preprocessor) -> None:
        self.preprocessor = preprocessor

    def model(self, pixel_values: Any) -> Any:
        """Put yours here. This one gives each channel's mean."""
        return pixel_values.mean(axis=(2, 3))

    def __call__(self, files: dict[str, Any]) -> dict[str, Any]:
        batch = self.preprocessor.batch(files["bytes"])
        found = self.model(batch.tensors["pixel_values"])
        embeddings = np.full((len(files["path"]), found.shape[1]), np.nan, np.float32)
        embeddings[batch.indices] = found
        errors = [""] * len(embeddings)
        for index, failure in zip(batch.failed, batch.errors, strict=True):
            errors[index] = f"{failure.kind}: {failure.message}"
        return {"path": files["path"], "embedding": embeddings.tolist(), "error": errors}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("photos", help="a folder or a bucket")
    parser.add_argument("out", help="a folder for the table")
    parser.add_argument("--recipe", default="vit", help="of a model that takes whole pictures")
    parser.add_argument("--actors", type=int, default=1)
    parser.add_argument("--cores", type=int, default=1, help="for each actor")
    args = parser.parse_args()

    preprocessor = patchfeed.Preprocessor(args.recipe, workers=args.cores)
    ray.data.read_binary_files(args.photos, include_paths=True).map_batches(
        Embed,
        fn_constructor_args=(preprocessor,),
        batch_size=32,
        compute=ray.data.ActorPoolStrategy(size=args.actors),
        num_cpus=args.cores,
    ).write_parquet(args.out)


if __name__ == "__main__":
    main()
