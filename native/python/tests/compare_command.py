"""Compares the package with the command, on many models and on datasets as they are published.

    scripts/test-python --run native/python/tests/compare_command.py --models FOLDER PHOTO...
    scripts/test-python --run native/python/tests/compare_command.py --datasets FOLDER --serve FILE

Each subfolder of --models holds a model's configs. --datasets has a datasets.json, which lists
cases with their `name`, `inputs` and `options`; `{url}` in an input is where `serving(folder)`,
from the module --serve, serves that folder.
"""

import argparse
import json
import logging
import os
import runpy
import sys
from pathlib import Path

import patchfeed
from support import delivered, digest, exported


def same_model(model, photos):
    expected = exported(*photos, "--recipe", model)
    batch = patchfeed.Preprocessor(model).batch(photos, return_tensors="pt")
    found = delivered(patchfeed.Loader(photos, model, return_tensors="pt", epochs=1))
    # transformers' own call, with each picture a sample.
    called = patchfeed.Preprocessor(model)([[key] for key in batch.keys], return_tensors="pt")
    tensors = {name: value for name, value in called.items() if not isinstance(value, list)}
    return found == delivered([batch]) == expected and digest(tensors) == expected[0][0][2]


def same_dataset(case, folder, serving):
    column, labels = case["options"].get("imageColumn"), case["options"].get("labels", False)
    flags = ["--image-column", column] * bool(column) + ["--labels"] * labels
    options = {"image_column": column, "labels": labels, "batch_size": 5, "epochs": 1}
    with serving(folder) as server:
        inputs = [name.replace("{url}", server.url) for name in case["inputs"]]
        try:
            found = delivered(patchfeed.Loader(inputs, return_tensors="pt", **options))
        except patchfeed.Error as error:
            found = str(error)
        try:
            batches, errors = exported(*inputs, *flags, "--batch-size=5")
        except ChildProcessError as refusal:
            return isinstance(found, str) and found.partition(": ")[0] in str(refusal)
    if not batches:
        # An export goes on where a loader ends with an error.
        return f"every sample failed; the first was {errors[0][0]}" in found
    return found == (batches, errors)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("photos", nargs="*", type=lambda path: Path(path).absolute())
    for name in ("--models", "--datasets", "--serve"):
        parser.add_argument(name, type=lambda path: Path(path).absolute())
    args = parser.parse_args()
    logging.disable()
    verdicts = {}
    for model in sorted(args.models.iterdir()) if args.models else []:
        verdicts[f"model {model.name}"] = same_model(model, args.photos)
    if args.datasets:
        serving = runpy.run_path(str(args.serve))["serving"]
        os.chdir(args.datasets)
        for case in json.loads(Path("datasets.json").read_text()):
            verdicts[f"dataset {case['name']}"] = same_dataset(case, args.datasets, serving)
    differing = [name for name, same in verdicts.items() if not same]
    print(*(f"{name} differs\n" for name in differing), sep="", end="")
    print(f"Python equals the command in {len(verdicts) - len(differing)} of {len(verdicts)} cases")
    return int(not verdicts or bool(differing))


if __name__ == "__main__":
    sys.exit(main())
