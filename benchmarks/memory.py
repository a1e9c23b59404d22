"""Peak memory of `pixelwise train` on VOC's training photos, and on ten links to each of them. Linux only."""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

_RECIPE = """epochs = 1
max_steps = 40
batch_size = 4
validations = 1
size = 64
crop = 64
rates = { context = 1e-3, heads = 1e-3, classifiers = 1e-2 }
"""


def peak_mib(process: int | str = "self", field: str = "VmHWM") -> float:
    """A process's peak resident memory; with ``VmRSS``, its present one."""
    match = re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(match[1]) / 1024 if match else 0


def link_copies(voc: Path, folder: Path, copies: int) -> None:
    for split, count, most in (("train", copies, None), ("val", 1, 20)):
        stems = (voc / f"ImageSets/Segmentation/{split}.txt").read_text().split()[:most]
        for kind, source, suffix in (("images", "JPEGImages", ".jpg"), ("masks", "SegmentationClass", ".png")):
            (folder / kind / split).mkdir(parents=True)
            for stem in stems:
                for copy in range(count):
                    (folder / kind / split / f"{stem}-{copy}{suffix}").symlink_to(voc / source / f"{stem}{suffix}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("voc", type=Path, help="the VOC 2012 folder")
    voc = parser.parse_args().voc.resolve()
    for copies in (1, 10):
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            link_copies(voc, folder / "data", copies)
            (folder / "recipe.toml").write_text(_RECIPE)  # A frozen backbone, on small inputs to keep this short.
            options = [folder / "data", "--model", "fcn", "--recipe", folder / "recipe.toml", "--out", folder / "run"]
            command = [sys.executable, "-m", "pixelwise_app", "train", *options]
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
                peak = training = 0.0
                while process.poll() is None:
                    peak = max(peak, peak_mib(process.pid))
                    training = training if (folder / "run" / "resume.pt").exists() else peak
                    time.sleep(0.1)
            if process.returncode:
                sys.exit("Training failed.")
            print(
                f"{copies} x VOC: peak {training:.0f} MiB by the last step, {peak:.0f} MiB with calibration", flush=True
            )


if __name__ == "__main__":
    main()
