"""Installs the pinned peers, and builds patchfeed. Each is quick if already done."""

import json
import os
import subprocess
import sys
from collections.abc import Collection
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
VENV = CACHE / "patchfeed" / "reference"
PYTHON = VENV / "bin" / "python"
LARGE_PEERS = ROOT / "target" / "peers"
# As the released wheel has them.
FORMATS = "--features=all-formats,avif-asm"
TRANSFORMERS_JS = "@huggingface/transformers"


def run(*command: str | Path, cwd: Path = ROOT) -> None:
    """Run a step, keeping standard output for the report."""
    subprocess.run(command, cwd=cwd, stdout=sys.stderr, check=True)


def pip(*arguments: str | Path) -> None:
    run(PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *arguments)


def peers(wanted: Collection[str]) -> dict[str, str]:
    """Install the `wanted` packages, and return their versions."""
    lines = (HERE / "requirements.txt").read_text().split()
    pins = dict(line.split("==") for line in lines)
    python = {name: pins[name] for name in pins if name in (*wanted, "numpy", "pillow")}
    if not PYTHON.exists():
        run(sys.executable, "-m", "venv", VENV)
    requirements = (f"{name}=={version}" for name, version in python.items())
    pip(*requirements)

    pins = json.loads((HERE / "package.json").read_text())["dependencies"]
    node = {name: pins[name] for name in pins if name in wanted}
    if node:
        run(
            "npm",
            "install",
            "--no-package-lock",
            "--no-audit",
            "--no-fund",
            "--loglevel=error",
            cwd=HERE,
        )
    if TRANSFORMERS_JS in wanted:
        # Apart from the others, which the type checker installs too: it is hundreds of megabytes.
        node[TRANSFORMERS_JS] = "4.3.2"
        package = f"{TRANSFORMERS_JS}@{node[TRANSFORMERS_JS]}"
        run("npm", "install", "--silent", "--ignore-scripts", "--prefix", LARGE_PEERS, package)
    return python | node


def command() -> Path:
    """Build the command, and return its path."""
    run(ROOT / "scripts" / "setup", "nasm")
    return program("--package", "patchfeed-cli", FORMATS)


def python_package(built: Path | None, scratch: Path) -> None:
    """Build the Python package, unless it is `built`, for the processes that start from now on."""
    if not built:
        run(ROOT / "scripts" / "setup", "nasm")
        os.environ["MATURIN_PEP517_ARGS"] = FORMATS
        pip("--no-deps", "--target", scratch / "package", ROOT)
    os.environ["PYTHONPATH"] = str((built or scratch / "package").absolute())


def rust_peers() -> Path:
    """Build the program that runs the Rust crates, and return its path."""
    return program(f"--manifest-path={HERE}/rust/Cargo.toml", f"--target-dir={LARGE_PEERS}/rust")


def program(*options: str) -> Path:
    build = ["cargo", "build", "--release", "--message-format=json-render-diagnostics", *options]
    messages = subprocess.run(build, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
    programs = (json.loads(line).get("executable") for line in messages.splitlines())
    return Path(next(filter(None, programs)))


def package() -> Path:
    """Build the npm package, and return its folder."""
    run(ROOT / "scripts" / "setup", "wasm", "node")
    run("npm", "run", "build")
    return ROOT
