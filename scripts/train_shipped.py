"""Makes a shipped checkpoint again, by running `pixelwise train` for each of its recipes in turn. It can resume."""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

RECIPES = {
    "pspnet-dinov2": ("voc-pspnet-dinov2", "voc-pspnet-dinov2-2", "voc-pspnet-dinov2-3", "voc-pspnet-dinov2-4"),
    "pspnet": ("voc-pspnet-1", "voc-pspnet-2", "voc-pspnet-3", "voc-pspnet-4", "voc-pspnet-5"),
    "fcn": ("voc-fcn", "voc-fcn-2"),
}
TAUGHT = {"voc-pspnet-4", "voc-pspnet-5", "voc-fcn", "voc-fcn-2"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=RECIPES)
    parser.add_argument("voc", help="the VOC 2012 folder")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="gets a folder for each run, and one for MODEL")
    parser.add_argument("--teacher", default="pspnet-dinov2", help="of pspnet and fcn (default: %(default)s)")
    given = parser.parse_args()
    start = given.model
    for recipe in RECIPES[given.model]:
        out = given.runs / recipe
        options = ["--model", start, "--recipe", recipe, "--out", out, "--resume"]
        options += ["--teacher", given.teacher] if recipe in TAUGHT else []
        if status := subprocess.run([sys.executable, "-m", "pixelwise_app", "train", given.voc, *options]).returncode:
            sys.exit(status)
        start = out
    (checkpoint := given.runs / given.model).mkdir(exist_ok=True)
    for name in ("config.json", "model.safetensors"):
        shutil.copyfile(start / name, checkpoint / name)
    print(f"The checkpoint is in {checkpoint}.")


if __name__ == "__main__":
    main()
