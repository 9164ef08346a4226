"""Runs a Python program, and holds each of its loaders against the command and Node.

    scripts/test-python --run native/python/tests/compare_hosts.py PROGRAM [ARGUMENT...]

The three must give the same keys, fields and tensors, or all refuse. It needs the npm package's
build, and ends with the program's status unless a host differs.
"""

import json
import runpy
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import patchfeed
from support import DEADLINE_SECONDS, delivered, exported

Loader = patchfeed.Loader
REFUSED = "refused"
verdicts = []


def rows(batches, errors):
    def hashes(tensors):
        return {name: tensor[-1] for name, tensor in tensors.items()}

    loaded = [[keys, fields, hashes(tensors)] for keys, fields, tensors in batches]
    return [loaded, [list(error) for error in errors]]


def in_python(name, recipe, options):
    with suppress(patchfeed.Error), Loader(name, recipe, return_tensors="pt", **options) as loader:
        return rows(*delivered(loader))
    return REFUSED


def in_command(name, recipe, options):
    flags = [
        f"--{key.replace('_', '-')}" + ("" if value is True else f"={value}")
        for key, value in options.items()
    ]
    with suppress(ChildProcessError):
        found = rows(*exported(name, "--recipe", recipe, "--batch-size=32", *flags))
        # An export goes on where a loader ends with an error.
        return found if found[0] else REFUSED
    return REFUSED


def in_node(name, recipe, options):
    script, job = Path(__file__).with_name("rows.js"), json.dumps([name, recipe, options])
    printed = subprocess.check_output(["node", script, job], timeout=DEADLINE_SECONDS)
    return json.loads(printed) or REFUSED


def compared(name, recipe, return_tensors=None, **options):
    with tempfile.TemporaryDirectory() as model:
        if not isinstance(recipe, str):
            recipe.save_pretrained(model)
        job = (str(name), recipe if isinstance(recipe, str) else model, options)
        found = [host(*job) for host in (in_python, in_command, in_node)]
    verdicts.append(found[0] == found[1] == found[2])
    if not verdicts[-1]:
        print(f"the hosts differ on {job}:", *(f"{one!s:.600}" for one in found), sep="\n")
    return Loader(name, recipe, return_tensors=return_tensors, **options)


def main():
    patchfeed.Loader, status = compared, 0
    sys.argv.pop(0)
    sys.path.insert(0, str(Path(sys.argv[0]).parent))
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as end:
        status = end.code
    print(f"the command and Node equal Python in {sum(verdicts)} of {len(verdicts)} loaders")
    return status or int(not verdicts or not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
