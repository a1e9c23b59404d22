"""The Label tab in real Chromium, with the real SAM and DINOv2."""

from pathlib import Path

import httpx2
import numpy as np
import pytest
import torch
from PIL import Image
from playwright.sync_api import expect

from browsing import next_result, press, visiting
from pixelwise.labelling.features import Encoder
from pixelwise.labelling.sam import Sam
from pixelwise_app.page import widgets
from samples import ODD_NAMES, contents, needing_downloads, put, shape_pair
from serving import serving, until

QUICK_APP = Path(__file__).with_name("quick_app.py")
SIZE = (320, 240)
READY = "document.querySelector('#labeller .stage:not(.empty)')"
HOLD_EDITS = """() => {
    const [send, released] = [window.fetch, new Promise((resolve) => (window.release = resolve))];
    window.fetch = async (address, options) => {
        if (options?.body?.includes?.('"action":"edit"')) await released;
        return send(address, options);
    };
}"""


@pytest.fixture
def photos(tmp_path):
    for seed in (3, 4, 5):
        put(tmp_path / f"photos/{seed}.png", shape_pair(seed, SIZE)[0])
    return tmp_path / "photos"


def saved(out, name):
    path = out / f"masks/{name}.png"
    return np.array(Image.open(path)) if path.exists() else np.full(SIZE[::-1], 255)


def on_screen(page, x, y):
    box = page.locator("#labeller .stage img").bounding_box()
    return box["x"] + (x + 0.5) * box["width"] / SIZE[0], box["y"] + (y + 0.5) * box["height"] / SIZE[1]


def drag(page, start, end):
    page.mouse.move(*on_screen(page, *start))
    page.mouse.down()
    page.mouse.move(*on_screen(page, *end), steps=4)
    page.mouse.up()


def add_class(page, name):
    page.get_by_label("A new class").fill(name)
    page.keyboard.press("Enter")
    expect(page.locator("#labeller .class[aria-pressed=true] span")).to_have_text(name)


def shown_photo(page):
    return page.get_by_label("Photo", exact=True).and_(page.locator("select"))


def agrees(mask, truth, value):
    return ((mask == value) & (truth == value)).sum() > 0.85 * ((mask == value) | (truth == value)).sum()


def test_from_photos_to_a_model(browser, photos, tmp_path):
    with needing_downloads():
        Sam(torch.device("cpu")), Encoder(torch.device("cpu"), lambda _share: None)
    before, out, truth = contents(photos), tmp_path / "mine", shape_pair(3, SIZE)[1]
    with (
        serving(tmp_path, "label", photos, "--out", out, app=QUICK_APP) as (url, _),
        visiting(browser, url, READY) as page,
    ):
        expect(page.locator(".label-status")).to_contain_text("Add a class")
        add_class(page, ODD_NAMES[0])
        add_class(page, "box")
        rows, columns = np.nonzero(truth == 2)
        page.evaluate(HOLD_EDITS)
        page.mouse.click(*on_screen(page, columns.mean(), rows.mean()))
        outline = page.locator("#labeller .traced")
        expect(outline).to_be_visible(timeout=600_000)
        box, corner = outline.bounding_box(), on_screen(page, columns.min(), rows.min())
        assert (box["x"], box["y"]) == pytest.approx(corner, abs=12) and saved(out, "3").min() == 255
        page.evaluate("release()")
        until(lambda: agrees(saved(out, "3"), truth, 2))
        expect(outline).to_be_hidden()
        page.keyboard.press("2")
        rows, columns = np.nonzero(truth == 1)
        drag(page, (columns.min(), rows.min()), (columns.max(), rows.max()))
        until(lambda: agrees(saved(out, "3"), truth, 1))
        press(page, "The rest is background")
        until(lambda: saved(out, "3").max() == 2)
        page.keyboard.press("Control+z")
        until(lambda: saved(out, "3").max() == 255)
        page.keyboard.press("y")
        until(lambda: saved(out, "3").max() == 2)

        page.keyboard.press("n")
        expect(shown_photo(page)).not_to_have_value("3")
        second = shown_photo(page).input_value()
        expect(page.get_by_role("button", name="Accept the proposal")).to_be_enabled()
        assert saved(out, second).min() == 255
        page.keyboard.press("a")
        until(lambda: np.mean(saved(out, second) == shape_pair(int(second), SIZE)[1]) > 0.9)

        with next_result(page):
            press(page, "Train on these labels")
            page.wait_for_function("window.scene", timeout=1_800_000)
        expect(page.get_by_role("tab", name="Segment")).to_have_attribute("aria-selected", "true")
        expect(page.locator('#model input[value="mine"]')).to_be_checked()
        expect(page.locator("#about details")).to_contain_text(f"background, {ODD_NAMES[0]}, box")
    assert contents(photos) == before


def test_offline_the_brush_works_and_nothing_is_lost(browser, photos, tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    out = tmp_path / "labels/photos"
    with serving(tmp_path, **offline) as (url, process), visiting(browser, url) as page:
        page.get_by_role("tab", name="Label").click()
        page.locator(".label-welcome input[type=file]").set_input_files(sorted(photos.iterdir()))
        add_class(page, "wire")
        expect(page.locator(".label-status")).to_contain_text("Could not download facebook/sam2.1-hiera-tiny")
        expect(page.locator(".label-status")).to_contain_text("Could not download facebook/dinov2-small")
        press(page, "Brush")
        drag(page, (40, 50), (200, 50))
        until(lambda: saved(out, "3")[50, 40:200].max() == 1)

        with visiting(browser, url) as other:
            other.get_by_role("tab", name="Label").click()
            other.wait_for_function(READY)
            shown_photo(other).select_option("3")
            expect(other.get_by_role("button", name="Undo")).to_be_enabled()
            press(other, "Brush")
            drag(other, (40, 150), (200, 150))
            until(lambda: saved(out, "3")[150, 100] == 1)
        press(page, "Eraser")
        page.mouse.click(*on_screen(page, 100, 50))
        until(lambda: saved(out, "3")[50, 100] == 255)
        mask = saved(out, "3")
        assert mask[50, 50] == mask[150, 100] == 1 and mask[100, 100] == 255

        for headers in ({"x-forwarded-for": "192.0.2.1"}, {"origin": "http://example.invalid"}):
            assert httpx2.post(f"{url}/pixelwise-label", json={"action": "state"}, headers=headers).is_client_error
        process.kill()
        process.wait()
        page.mouse.click(*on_screen(page, 50, 50))
        expect(page.locator("#labeller .viewer .problem")).to_contain_text("not answering")

    with serving(tmp_path, **offline) as (url, _), visiting(browser, url) as page:
        page.get_by_role("tab", name="Label").click()
        press(page, "Carry on with photos")
        expect(page.locator(".label-panel")).to_contain_text("1 of 3 photos labelled")
        shown_photo(page).select_option("3")
        page.wait_for_function(READY)
        page.mouse.move(*on_screen(page, 100, 150))
        page.mouse.move(*on_screen(page, 101, 150))
        expect(page.locator("#labeller .cursor-label")).to_have_text("wire")
    np.testing.assert_array_equal(saved(out, "3"), mask)


def test_repainting_the_changed_rows_gives_the_whole_picture(page):
    script = """async address => {
        const { DraftLayer } = await import(`/${address}/label-layer.js`);
        let seed = 1;
        const below = limit => (seed = seed * 48271 % 2147483647) % limit;
        const canvases = () => [0, 1].map(() => document.createElement("canvas"));
        const [width, height, shown, kept] = [720, 40, new Set([0, 1, 2]), canvases()];
        let classes = ["#102030", "#ff0000", "#00ff00"].map(colour => ({ name: colour, colour }));
        let [labels, proposed, earlier, partial, wrong] = [new Uint8Array(width * height).fill(255), null, null, 0, 0];
        for (let step = 1; step <= 60; step++) {
            labels = labels.slice();
            const [top, left, label] = [below(height), below(width), [0, 1, 2, 255][below(4)]];
            for (let y = top, end = top + below(6); y < end; y++) labels.fill(label, y * width + left, (y + 1) * width);
            if (step % 9 === 0) proposed = labels.map(() => below(3));
            if (step % 25 === 0) classes = classes.toReversed();
            const [layer, fresh] = [new DraftLayer({ labels, width, height }, proposed, classes), canvases()];
            const [first, end] = layer.changedRows(earlier);
            partial += end - first < 6;
            layer.paint(...kept, shown, earlier);
            layer.paint(...fresh, shown);
            wrong += kept.some((canvas, number) => canvas.toDataURL() !== fresh[number].toDataURL());
            earlier = layer;
        }
        return { partial, wrong };
    }"""
    assert page.evaluate(script, widgets._ADDRESS) == {"partial": 51, "wrong": 0}
