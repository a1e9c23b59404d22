"""How soon the Label tab draws a click's outline, its saved label and the proposal that follows, in Chromium."""

import argparse
import shutil
import statistics
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from tests.serving import ROOT, serving

SIZES = ((500, 375), (4032, 3024))
# The outline is a polygon. Then the viewer paints its canvases for the saved label, and again for the proposal.
_STOPWATCH = """() => {
    const note = () => window.painted?.push(performance.now() - window.began);
    const traced = document.querySelector("#labeller .traced");
    new MutationObserver(() => traced.firstChild && note()).observe(traced, { childList: true });
    const paint = CanvasRenderingContext2D.prototype.putImageData;
    CanvasRenderingContext2D.prototype.putImageData = function (...given) {
        paint.apply(this, given);
        if (this.canvas.matches(".outline")) note();
    };
    document.addEventListener("pointerup", () => { window.began = performance.now(); window.painted = []; }, true);
}"""


def measure(sources: list[Path], size: tuple[int, int], folder: Path) -> None:
    (folder / "photos").mkdir()
    for source in sources:
        Image.open(source).resize(size).save(folder / "photos" / source.name)
    command = ["label", "photos", "--out", "labels", "--classes", "one", "two", "three", "four"]
    with serving(folder, *command, app=ROOT / "pixelwise_app/__main__.py") as (url, _), sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page()
        page.set_default_timeout(120_000)
        page.goto(url)
        page.wait_for_selector("#labeller .traced", state="attached")
        page.evaluate(_STOPWATCH)
        times = []
        for number in range(16):
            if number % 4 == 0 and number:
                page.keyboard.press("n")
            page.wait_for_timeout(1500)
            page.wait_for_selector(".label-status:has-text('Click an object')")
            page.wait_for_selector("#labeller .stage:not(.empty)")
            page.keyboard.press(str(2 + number % 4))
            box = page.locator("#labeller .stage img").bounding_box()
            assert box
            page.mouse.click(
                box["x"] + box["width"] * (0.2 + 0.2 * (number % 4)),
                box["y"] + box["height"] * (0.25 + 0.5 * (number % 2)),
            )
            times.append(
                page.wait_for_function("window.painted.length > 2 && window.painted", polling=100).json_value()[:3]
            )
    outline, label, proposal = (
        f"{statistics.median(own):.0f} ms (at most {max(own):.0f})" for own in zip(*times[1:], strict=True)
    )
    print(f"{size[0]}x{size[1]}: from a click to its outline {outline}, its label {label}, the proposal {proposal}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of JPEG photos")
    sources = sorted(parser.parse_args().photos.glob("*.jpg"))[:30]
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            measure(sources, size, Path(folder))


if __name__ == "__main__":
    main()
