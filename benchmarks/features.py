"""Times each feature through the library, the command and the page, on a usual input and on one ten times its size."""

import argparse
import math
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

import pixelwise
from benchmarks.front_ends import resized, seconds
from tests import browsing
from tests.serving import serving


@dataclass(frozen=True)
class Feature:
    name: str
    make_input: Callable[[int], Path]
    """Takes how many times the usual size it is to be."""
    library: Callable[[Path, Path], object]
    command: str
    """Without the input, which follows the first word, and without ``--out``."""
    page: Callable[[Page, Path], object] | None = None


def features(voc: Path, folder: Path) -> Iterator[Feature]:
    masks = sorted((voc / "SegmentationClass").glob("*.png"), reverse=True)
    photos = [voc / "JPEGImages" / f"{mask.stem}.jpg" for mask in masks]
    segmenter = pixelwise.Segmenter.load("pspnet")

    fresh = iter(photos)  # The page would remember a photo that it has seen.

    def photo(width: int, times: int) -> Path:
        side = width * math.sqrt(times)
        return resized([next(fresh)], (round(side), round(0.75 * side)), folder)[0]

    def archive(count: int, times: int, **kinds: list[Path]) -> Path:
        root = Path(tempfile.mkdtemp(dir=folder))
        for kind, paths in kinds.items():
            (root / kind).mkdir()
            for path in paths[: count * times]:
                shutil.copy(path, root / kind)
        return Path(shutil.make_archive(str(root), "zip", root))

    def predicting(name: str, flags: str, button: str | None, **options: bool | list[str]) -> Feature:
        def download(page: Page, path: Path) -> None:
            page.get_by_role("tab", name="Segment").click()
            browsing.show(page, path)
            browsing.download(page, str(button)).path()

        library = partial(pixelwise.predict, model=segmenter, **options)
        return Feature(name, partial(photo, 1600), library, f"predict {flags}", download if button else None)

    yield predicting("mask and overlay", "", "Overlay")
    yield predicting("cut-out", "--cutouts", "Cut-out", cutouts=True)
    yield predicting("regions and polygons", "--regions --polygons coco", None, regions=True, polygons=["coco"])
    yield Feature("tiles", partial(photo, 800), partial(pixelwise.predict, tiles=True), "predict --tiles")
    pairs = partial(archive, 200, images=photos, masks=masks)
    yield Feature("check", pairs, lambda data, _out: pixelwise.check(data), "check", check_on_page)
    yield Feature("autolabel", partial(archive, 4, images=photos), pixelwise.autolabel, "autolabel")


def check_on_page(page: Page, archive: Path) -> None:
    page.get_by_role("tab", name="Teach it").click()
    page.locator("#export input[type=file]").set_input_files(archive)
    with zipfile.ZipFile(archive) as content:
        photos = sum(name.endswith(".jpg") for name in content.namelist())
    page.locator("#data-check", has_text=f"{photos - photos // 5} train").wait_for()


def command(*words: object) -> None:
    subprocess.run([sys.executable, "-m", "pixelwise_app", *map(str, words)], check=True, capture_output=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("voc", type=Path, help="the VOC 2012 folder")
    voc = parser.parse_args().voc
    with tempfile.TemporaryDirectory() as temporary, sync_playwright() as playwright:
        folder = Path(temporary)
        for model in ("pspnet", "pspnet-dinov2"):  # Compiling happens once on a machine, and is left out.
            pixelwise.Segmenter.load(model)
        flags = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        with serving(folder, "--model", "pspnet") as (url, _), browsing.visiting(browser, url) as page:
            print("| feature | size | library | command | page |\n|---|---|---|---|---|")
            for feature in features(voc, folder):
                for times in (1, 10):
                    given, out = feature.make_input(times), Path(tempfile.mkdtemp(dir=folder))
                    name, *more = feature.command.split()
                    taken = [
                        seconds(feature.library, given, out / "library"),
                        seconds(command, name, given, *more, *(() if name == "check" else ("--out", out / "command"))),
                        seconds(feature.page, page, given) if feature.page else None,
                    ]
                    cells = " | ".join("" if own is None else f"{own:.1f}" for own in taken)
                    print(f"| {feature.name} | {times}x | {cells} |", flush=True)
        library = seconds(pixelwise.export, "pspnet", folder / "library.onnx")
        print(f"| export | | {library:.1f} | {seconds(command, 'export', '--out', folder / 'command.onnx'):.1f} | |")


if __name__ == "__main__":
    main()
