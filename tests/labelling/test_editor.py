"""Edits, with the real SAM and DINOv2 where they are needed."""

import cv2
import numpy as np
import pytest
import torch

from pixelwise import PixelwiseError, Segmenter, files
from pixelwise.labelling.assistant import Assistant
from pixelwise.labelling.editor import Editor
from pixelwise.labelling.edits import Accept, Box, Click, Prompt, RestIsBackground, Step, Stroke
from pixelwise.labelling.head import draw_examples
from pixelwise.labelling.sources import open_label_set
from samples import EXAMPLES, needing_downloads, put, shape_pair
from serving import until


@pytest.fixture
def editor(folder, tmp_path):
    return opened(folder, tmp_path / "out")


def opened(photos, out, classes=("disc", "box")):
    labels = open_label_set(photos, out, classes)
    return Editor(labels, Assistant(labels, torch.device("cpu")))


def iou(one, other):
    return (one & other).sum() / (one | other).sum()


def middle(region, **fields):
    rows, columns = np.nonzero(region)
    return Click(x=columns.mean() / region.shape[1], y=rows.mean() / region.shape[0], **fields)


def dab(label, x=0.5, y=0.5):
    return Stroke(label=label, points=[(x, y)], width=0.1)


def step(editor, name, kind="undo"):
    return editor.apply(name, Step(kind=kind, revision=editor.draft(name).revision)).mask


@pytest.mark.parametrize("seed", range(5))
def test_every_edit_is_on_disk_and_can_be_undone_and_redone(seed, editor):
    random, seen = np.random.default_rng(seed), [editor.draft("0").mask]
    for _ in range(12):
        points = random.uniform(-0.2, 1.2, (random.integers(1, 5), 2)).tolist()
        stroke = Stroke(label=random.choice([None, 0, 1, 2]), points=points, width=random.uniform(0.001, 0.4))
        seen.append(editor.apply("0", RestIsBackground() if random.random() < 0.1 else stroke).mask)
        np.testing.assert_array_equal(editor.labels.read_mask("0"), seen[-1])
    for earlier in reversed(seen[:-1]):
        np.testing.assert_array_equal(step(editor, "0"), earlier)
    assert not editor.labels.labelled and not files.walk(editor.labels.folder / "masks")
    for later in seen[1:]:
        np.testing.assert_array_equal(step(editor, "0", "redo"), later)


def test_a_stroke_has_its_width_and_the_rest_becomes_background(editor):
    mask = editor.apply("0", Stroke(label=2, points=[(0.25, 0.5), (0.75, 0.5)], width=5 / 96)).mask
    assert np.flatnonzero(mask[:, 48] == 2).tolist() == [30, 31, 32, 33, 34] and set(mask.ravel()) == {2, 255}
    np.testing.assert_array_equal(editor.apply("0", RestIsBackground()).mask, np.where(mask == 2, 2, 0))


def test_one_window_does_not_undo_what_another_did(editor):
    seen = editor.apply("0", dab(1, 0.2)).revision
    editor.apply("0", dab(2, 0.8))
    with pytest.raises(PixelwiseError, match="another window"):
        editor.apply("0", Step(kind="undo", revision=seen))
    assert set(editor.draft("0").mask.ravel()) == {1, 2, 255}


def test_an_edit_that_cannot_be_saved_changes_nothing(editor, monkeypatch):
    before = editor.apply("0", dab(1))

    def full(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(files, "write", full)
    with pytest.raises(OSError, match="No space"):
        editor.apply("0", dab(2))
    after = editor.draft("0")
    assert after.revision == before.revision and (after.mask == before.mask).all()


def test_a_class_goes_only_if_no_mask_would_change(editor):
    editor.add_class("spare")
    editor.apply("0", dab(2))
    with pytest.raises(PixelwiseError, match="only be renamed"):
        editor.remove_class("disc")
    editor.remove_class("spare")
    editor.rename_class("disc", " round  thing ")
    assert (editor.labels.folder / "classes.txt").read_text() == "background\nround thing\nbox\n"
    with pytest.raises(PixelwiseError, match="removed"):
        editor.apply("0", dab(3))


def test_clicks_and_boxes_outline_objects(tmp_path):
    photo, truth = shape_pair(3, (320, 240))
    editor = opened(put(tmp_path / "photos/a.png", photo).parent, tmp_path / "out")
    beneath = editor.apply("a", dab(0, 0.02, 0.98)).mask
    first = Prompt(token="one", label=2, clicks=[middle(truth == 2)])
    with needing_downloads():
        assert iou(editor.apply("a", first).mask == 2, truth == 2) > 0.9
    both = first.replace(clicks=[*first.clicks, middle(truth == 1)])
    assert iou(editor.apply("a", both).mask == 2, truth > 0) > 0.85
    taken = editor.apply("a", first.replace(clicks=[*first.clicks, middle(truth == 1, inside=False)])).mask
    assert iou(taken == 2, truth == 2) > 0.9 and (taken == beneath)[taken != 2].all()
    step(editor, "a")
    assert editor.draft("a").prompt == both

    rows, columns = np.nonzero(truth == 1)
    box = Box(left=columns.min() / 320, top=rows.min() / 240, right=columns.max() / 320, bottom=rows.max() / 240)
    mask = editor.apply("a", Prompt(token="two", label=1, box=box)).mask
    assert iou(mask == 1, truth == 1) > 0.85 and iou(mask == 2, truth == 2) > 0.85


def test_it_learns_from_one_photo_and_offers_the_strangest_next(folder, tmp_path):
    put(folder / "2b.jpg", (EXAMPLES / "cameraman.jpg").read_bytes())
    put(folder / "broken.jpg", "words")
    editor = opened(folder, tmp_path / "out")
    editor.assistant.sam.problem = "It is not wanted here."
    editor.apply("0", dab(0))
    with needing_downloads():
        assert editor.propose("0") is None
    editor.labels.write_mask("0", shape_pair(0, (96, 64))[1])
    editor.assistant.note_edit("0")
    editor.assistant.catch_up()
    assert editor.assistant.least_sure() == "2b"

    token, drawn = editor.propose("1")[1], editor.apply("1", dab(2, 0.02, 0.02)).mask
    mask, truth = editor.apply("1", Accept(proposal=token)).mask, shape_pair(1, (96, 64))[1]
    assert mask.max() < 255 and (mask[drawn == 2] == 2).all() and np.mean(mask == truth) > 0.9
    with pytest.raises(PixelwiseError, match="out of date"):
        editor.apply("2", Accept(proposal=token))


def test_accepted_labels_count_for_little_even_after_a_restart(folder, good_run, tmp_path):
    def examples(editor):
        features, labels = torch.zeros(4, 8, 8), editor.labels
        return draw_examples(features, labels.read_mask("0"), labels.read_hints("0")).labels.bincount(minlength=4)

    editor = opened(folder, tmp_path / "out", ["disc", "box", "spot"])
    editor.assistant.use_model(lambda: Segmenter.load(good_run, precision="float32"))
    editor.apply("0", Accept(proposal=editor.propose("0")[1]))
    assert examples(editor).sum() == 24
    editor.apply("0", dab(3))
    editor.apply("0", dab(1, 0.1))
    step(editor, "0")
    editor.labels.close()
    editor = opened(folder, tmp_path / "out", ())
    assert examples(editor)[3] == 96 and examples(editor).sum() == 96 + 24
    (tmp_path / "out/hints/0.zlib").write_bytes(b"cut")
    assert examples(editor).sum() >= 2 * 96


def test_a_trained_model_proposes_by_class_name(folder, good_run, tmp_path):
    segmenter = Segmenter.load(good_run, precision="float32")
    editor = opened(folder, tmp_path / "out", ["other", "Box"])
    editor.assistant.use_model(lambda: segmenter)
    mask = editor.apply("0", Accept(proposal=editor.propose("0")[1])).mask
    assert np.mean(mask == np.where(segmenter(folder / "0.png").mask == 2, 2, 0)) == 1 and mask.max() == 2
    editor.rename_class("Box", "crate")
    with pytest.raises(PixelwiseError, match="knows none of your classes"):
        editor.propose("0")


def test_the_next_photo_is_prepared_ahead(editor):
    with needing_downloads():
        editor.assistant.sam.get()
    editor.assistant.work_ahead()
    editor.assistant.visit("0")
    until(lambda: len(editor.assistant.prepared) == 2, 600)
    assert editor.assistant.prepared == ["0", editor.assistant.least_sure()]
    editor.assistant.close()


def test_the_outline_that_is_shown_first_is_the_one_that_is_saved(editor, monkeypatch):
    prompt = Prompt(token="a", label=2, clicks=[middle(shape_pair(0, (96, 64))[1] == 2)])
    with needing_downloads():
        contours = editor.outline("0", prompt).contours()
    assert not editor.labels.labelled
    monkeypatch.setattr(editor.assistant, "outline", None)
    saved, shown = editor.apply("0", prompt).mask == 2, np.zeros((640, 960), np.uint8)
    cv2.fillPoly(shown, [(points * (960, 640)).astype(np.int32) for points in contours], 1)
    assert iou(shown[5::10, 5::10] == 1, saved) > 0.95
