"""Installs Pixelwise the ways that users and Spaces do, each in a new environment, and segments a photo.

Too slow for the test suite. Needs uv, which also finds the Python 3.12 that a Space uses.
Run it from the top of the repository: `python -m scripts.prove_installs [wheel] [git] [space]`.
"""

import os
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from gradio_client import Client, handle_file

from tests.serving import ROOT, serving

CAT = ROOT / "pixelwise_app/page/examples/cat.jpg"
SPACE = {"SYSTEM": "spaces", "SPACE_ID": "user/pixelwise", "CPU_CORES": "2", "GRADIO_SERVER_NAME": "127.0.0.1"}


def run(*command: str | Path, folder: Path, **variables: str) -> None:
    subprocess.run(command, cwd=folder, env={**os.environ, **variables}, check=True)


def new_environment(folder: Path, python: str, *requirements: str | Path) -> Path:
    run("uv", "venv", "--quiet", "--python", python, "env", folder=folder)
    run("uv", "pip", "install", "--quiet", "--python", "env", *requirements, folder=folder)
    return folder / "env/bin"


def find_the_cat(url: str) -> None:
    client = Client(url, verbose=False, analytics_enabled=False, download_files=False)
    for model in ("pspnet", "fcn"):
        found = client.predict(handle_file(CAT), model, api_name="/segment")[0]["main"][0]["name"]
        if found != "cat":
            sys.exit(f"{model} found {found} and not the cat.")


def package(source: str | Path, folder: Path) -> None:
    programs = new_environment(folder, sys.executable, source)
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(folder / "hub"), "PYTHONPATH": ""}
    for model in ("pspnet", "fcn"):
        run(programs / "pixelwise", "predict", CAT, "--model", model, "--out", model, folder=folder, **offline)
    run(programs / "pixelwise", "deploy", "user/pixelwise", "--dry-run", folder=folder, **offline)
    with serving(folder, "app", app=programs / "pixelwise", python=programs / "python", **offline) as (url, _):
        find_the_cat(url)


def wheel(folder: Path) -> None:
    run("uv", "build", "--quiet", "--wheel", "--out-dir", folder, folder=ROOT)
    package(next(folder.glob("*.whl")), folder)


def git(folder: Path) -> None:
    package(f"git+{ROOT.as_uri()}", folder)


def space(folder: Path) -> None:
    """Only requirements.txt is there when a Space installs, and Gradio comes in the same command."""
    run(sys.executable, "-m", "pixelwise_app", "deploy", "user/pixelwise", "--dry-run", folder / "app", folder=ROOT)
    (folder / "requirements.txt").write_bytes((folder / "app/requirements.txt").read_bytes())
    gradio = f"gradio[oauth,mcp]=={version('gradio')}"
    programs = new_environment(folder, os.getenv("SPACE_PYTHON", "3.12"), "-r", "requirements.txt", gradio, "spaces")
    with serving(folder / "app", app="app.py", python=programs / "python", PYTHONPATH="", **SPACE) as (url, _):
        find_the_cat(url)


def main() -> None:
    proofs = {"wheel": wheel, "git": git, "space": space}
    for name in sys.argv[1:] or proofs:
        with tempfile.TemporaryDirectory() as temporary:
            proofs[name](Path(temporary))
        print(f"{name}: passed", flush=True)


if __name__ == "__main__":
    main()
