"""Time one call of the Python package's Preprocessor, beside transformers and llm-multimodal.

It installs the peers, builds the wheel, and prints tables in Markdown. Each side is a process that
takes one picture at a call, and makes the same floats. Its CPU time counts, with that of the
system and of all its threads. Page-sized PNGs are drawn, as one more folder.
"""

import argparse
import json
import statistics
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import install
import report
from compare import count, find_folders, run, some_of
from measure import Folder, best_ms
from runners import CompareError, Pass, Runner, Server

Config = dict[str, Any]


def of(stem: str, **settings: Any) -> Config:
    return {"image_processor_type": f"{stem}ImageProcessor", **settings}


MODELS = {"Qwen2-VL": of("Qwen2VL"), "CLIP": of("CLIP"), "SigLIP": of("Siglip")}
KINDS, LAYOUTS = ("array", "tensor"), ("channels last", "channels first")
FORMS = ["file", "Pillow image", *(f"{kind}, {layout}" for kind in KINDS for layout in LAYOUTS)]
EDGE, SQUARE = {"shortest_edge": 336}, {"height": 336, "width": 336}
# The families that llm-multimodal has too.
SHARED = {
    "CLIP": json.loads((install.HERE / "clip.json").read_text()),
    "LLaVA-NeXT": of("LlavaNext", size=EDGE, crop_size=SQUARE),
    "Qwen2-VL": of("Qwen2VL", min_pixels=3136, max_pixels=1003520),
    "Qwen3-VL": of("Qwen2VL", min_pixels=65536, max_pixels=16777216, patch_size=16),
    "MiniMax-M3": of("MiniMaxM3VL", min_pixels=3136, max_pixels=451584),
    "Gemma 4": of("Gemma4"),
    "Llama 4": of("Llama4"),
    "Phi-4": of("Phi4Multimodal"),
    "Pixtral": of("Pixtral"),
}
PARTS = ("forms", "families", "rust")


def side(*arguments: str) -> closing[Server]:
    program = install.HERE / "call_side.py"
    return closing(Server(arguments[0], install.PYTHON, "-B", program, *arguments))


def calls(server: Server, config: Config, form: str = "file") -> Runner:
    return lambda paths: Pass(**server.ask({"config": config, "form": form, "paths": paths}))


@dataclass
class Race:
    folders: Sequence[Folder]
    rounds: int
    # Leaves out the rows that have none of these in their name.
    rows: Sequence[str]

    def wants(self, name: str) -> bool:
        return not self.rows or any(row in name for row in self.rows)

    def head(self, title: str) -> str:
        names = " | ".join(report.plain(folder.name) for folder in self.folders)
        return f"| {title} | {names} |\n|---|{'--:|' * len(self.folders)}"

    def row(self, name: str, theirs: Runner, ours: Runner) -> tuple[str, list[float]]:
        """A table's row, and its ratios. The first round only warms both sides up."""
        cells, ratios = [], []
        for folder in self.folders:
            rounds = [(theirs(folder.paths), ours(folder.paths)) for _ in range(self.rounds + 1)]
            peer, own = zip(*rounds[1:], strict=True)
            for path, why in peer[0].failures.items():
                raise CompareError(f"{name}: the peer cannot load {path}: {why}")
            peer_ms, own_ms = (
                best_ms([it.seconds for it in passes], folder) for passes in (peer, own)
            )
            ratios.append(peer_ms / own_ms)
            cells.append(f"{ratios[-1]:.1f} ({report.cell(peer_ms)} / {report.cell(own_ms)})")
            if (share := peer[0].elements / own[0].elements) != 1:
                cells[-1] += f", for {share:.2f} of our floats"
        return f"| {name} | {' | '.join(cells)} |", ratios


def forms(race: Race) -> Iterator[str]:
    yield race.head("transformers' CPU milliseconds over ours")
    with side("transformers") as theirs, side("patchfeed") as ours:
        for model, config in MODELS.items():
            for form in (form for form in FORMS if race.wants(f"{model}: {form}")):
                sides = (calls(server, config, form) for server in (theirs, ours))
                yield race.row(f"{model}: {form}", *sides)[0]


def families(race: Race) -> Iterator[str]:
    yield race.head("from a file, Python's CPU milliseconds over ours")
    ratios = []
    with side("transformers") as theirs, side("patchfeed") as ours:
        for name, config in theirs.ask("families").items():
            if race.wants(name):
                row, found = race.row(name, calls(theirs, config), calls(ours, config))
                ratios.append(found)
                yield row
    for summary in (min, statistics.median):
        cells = (f"{summary(column):.1f}" for column in zip(*ratios, strict=True))
        yield f"| {summary.__name__} of {len(ratios)} | {' | '.join(cells)} |"


def rust(race: Race) -> Iterator[str]:
    program = install.rust_peers()
    yield race.head("from a file, llm-multimodal's CPU milliseconds over ours")
    # It too keeps to one thread.
    with side("patchfeed", "1") as ours:
        for name in filter(race.wants, SHARED):
            arguments = ("llm-multimodal", "--config", json.dumps(SHARED[name]))
            with closing(Server(arguments[0], program, *arguments)) as theirs:
                yield race.row(name, theirs.run, calls(ours, SHARED[name]))[0]


def compare(options: argparse.Namespace, scratch: Path) -> None:
    folders = find_folders(options.folders, options.max_files)
    versions = install.peers({"torch", "torchvision", "transformers", "timm"})
    install.python_package(options.package, scratch)
    if not options.no_pages:
        install.run(install.PYTHON, "-B", install.HERE / "pages.py", scratch, *folders[0].paths)
        folders.append(Folder("pages", sorted(map(str, scratch.glob("*.png")))))
    race = Race(folders, options.rounds, options.row)
    tables = {"forms": forms, "families": families, "rust": rust}
    for part in options.only:
        for line in tables[part](race):
            print(line, flush=True)
        print()
    sizes = "; ".join(f"{folder.name}: {len(folder.paths)}" for folder in folders)
    print(f"Best of {options.rounds}, on {report.hardware()}. Images in {sizes}.")
    print(report.versions_line(versions))


def main() -> None:
    parser = argparse.ArgumentParser("scripts/compare --calls", description=__doc__)
    add = parser.add_argument
    add("folders", nargs="+", type=Path, metavar="FOLDER")
    add("--only", type=some_of(PARTS), default=PARTS, metavar="A,B", help=f"of {', '.join(PARTS)}")
    add("--row", action="append", metavar="TEXT", help="only the rows with this in their name")
    add("--rounds", type=count, default=3, metavar="N", help="timed rounds (default: 3)")
    add("--max-files", type=count, default=12, metavar="N", help="of a folder (default: 12)")
    add("--no-pages", action="store_true", help="draw no pages")
    add("--package", type=Path, metavar="DIR", help="holds a built package, to use instead")
    run(compare, parser.parse_args())


if __name__ == "__main__":
    main()
