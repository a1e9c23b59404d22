"""The folder of labels: what goes into it, and that it reads back as it was drawn."""

import shutil

import numpy as np
import pytest
from PIL import Image

import pixelwise
from pixelwise import PixelwiseError
from pixelwise.data.hints import Hints
from pixelwise.data.loading import open_dataset
from pixelwise.labelling.label_set import LabelSet
from pixelwise.labelling.sources import open_label_set
from pixelwise.trainer.accepted import with_less_accepted
from samples import ODD_NAMES, SHAPES, contents, put, shape_pair, train


@pytest.mark.parametrize("seed", range(24))
def test_any_partial_labels_read_back_as_they_were_drawn(seed, folder, tmp_path):
    random = np.random.default_rng(seed)
    names = [f"thing {number}" for number in range(random.choice([1, 1, 2, 3, 40]))]
    labels = open_label_set(folder, tmp_path / "out", names)
    used = random.choice(len(names) + 1, random.integers(1, 4))
    drawn = {}
    for name in random.choice([*labels.photos], random.integers(1, 5), replace=False):
        drawn[name] = np.full((64, 96), random.choice([255, 255, used[0]]), np.uint8)
        for label in used:
            drawn[name][random.integers(60) :, random.integers(90) :][: random.integers(1, 30)] = label
        labels.write_mask(name, drawn[name])
    with open_dataset(labels.folder) as dataset:
        assert dataset.classes == ["background", *names] and dataset.problems == dataset.training_problems
        assert len(dataset.train) == len(drawn)
        for sample in dataset.train:
            np.testing.assert_array_equal(sample.labels(), drawn[sample.photo.stem])


def test_one_partly_labelled_photo_trains(folder, small_fcn, tmp_path, quick_finish):
    labels = open_label_set(folder, tmp_path / "out", ODD_NAMES)
    mask = shape_pair(0, (96, 64))[1]
    mask[::2] = 255
    labels.write_mask("0", mask)
    assert "none is held out" in train(labels.folder, small_fcn, tmp_path / "run")
    assert pixelwise.Segmenter.load(tmp_path / "run", precision="float32").classes == ["background", *ODD_NAMES]


@pytest.mark.parametrize("zipped", [False, True])
def test_training_counts_accepted_labels_for_less_than_drawn_ones(zipped, folder, tmp_path):
    labels, mask = open_label_set(folder, tmp_path / "out", ["disc"]), np.full((64, 96), 255, np.uint8)
    mask[:, :24] = 1
    rim = np.zeros(mask.shape, bool)
    rim[:, 24:48] = True
    whole = np.where(mask == 255, np.uint8(0), mask)
    labels.write_mask("0", whole, Hints().with_rim(rim, 1).with_accepted(mask, whole))
    labels.pack(tmp_path / "out.zip")
    with open_dataset(tmp_path / "out.zip" if zipped else labels.folder) as dataset:
        [sample] = dataset.train
        np.testing.assert_array_equal(sample.labels(), whole)
        learnt = with_less_accepted(sample).labels()
    np.testing.assert_array_equal(learnt[:, :48], whole[:, :48])
    assert set(learnt[:, 48:].flat) == {0, 255} and np.mean(learnt[:, 48:] == 0) == pytest.approx(0.15, abs=0.03)


def test_masks_stay_with_their_photos_when_others_take_their_names(folder, tmp_path):
    before, labels = contents(folder), open_label_set(folder, tmp_path / "out", ["disc"])
    labels.write_mask("1", np.ones((64, 96), np.uint8))
    labels.close()
    assert contents(folder) == before
    put(folder / "1.jpg", shape_pair(7)[0])
    put(tmp_path / "later/1.png", shape_pair(8)[0])
    labels = open_label_set(tmp_path / "later", tmp_path / "out")
    assert labels.labelled == {"1"} and labels.photos["1"].read_bytes() == before[folder / "1.png"]
    assert sorted(labels.photos) == ["0", "1", "1-2", "1-3", "2", "3"] and labels.classes == ["background", "disc"]
    labels.close()
    shutil.rmtree(folder)
    assert sorted(LabelSet(tmp_path / "out").photos) == ["1", "1-2"]


def test_photos_may_have_the_word_mask_in_their_names(tmp_path):
    put(tmp_path / "photos/with_mask/face.jpg", shape_pair(0)[0])
    assert [*open_label_set(tmp_path / "photos", tmp_path / "out").photos] == ["with_mask/face"]


def test_a_mask_is_of_the_upright_photo(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    (tmp_path / "photos").mkdir()
    shape_pair(0, (96, 64))[0].save(tmp_path / "photos/turned.jpg", exif=exif)
    assert open_label_set(tmp_path / "photos", tmp_path / "out").read_mask("turned").shape == (96, 64)


@pytest.mark.parametrize("zipped", [False, True])
def test_a_data_set_opens_for_correction_and_is_not_changed(zipped, shapes, tmp_path):
    source = shutil.copytree(shapes, tmp_path / "set")
    put(source / "images/train/bare.png", shape_pair(20)[0])
    before = contents(source)
    given = shutil.make_archive(tmp_path / "set", "zip", source) if zipped else source
    labels = open_label_set(given, tmp_path / "out")
    assert labels.classes == SHAPES and labels.photos.keys() - labels.labelled == {"train/bare"}
    np.testing.assert_array_equal(labels.read_mask("val/7"), shape_pair(7)[1])
    labels.write_mask("val/7", np.full((64, 64), 2, np.uint8))
    labels.write_mask("train/0", np.full((64, 64), 255, np.uint8))
    labels.close()
    again = open_label_set(given, tmp_path / "out")
    assert again.read_mask("val/7").min() == 2 and "train/0" not in again.labelled and len(again.photos) == 10
    assert pixelwise.check(again.folder).photos == {"train": 5, "val": 3, "test": 0} and contents(source) == before


def test_refusals(folder, shapes, tmp_path):
    with pytest.raises(PixelwiseError, match="never changed"):
        open_label_set(folder, folder / "labels")
    with pytest.raises(PixelwiseError, match="never changed"):
        open_label_set(shapes, shapes)
    with pytest.raises(PixelwiseError, match="already holds other files"):
        open_label_set(shapes, folder)
    broken = shutil.copytree(shapes, tmp_path / "broken")
    put(broken / "masks/train/0.png", "words")
    with pytest.raises(PixelwiseError, match=r"0\.png"):
        open_label_set(broken, tmp_path / "out")
    assert not (tmp_path / "out").exists()
    labels = open_label_set(folder, tmp_path / "out", ["disc"])
    with pytest.raises(PixelwiseError, match="open in another Pixelwise"):
        open_label_set(folder, tmp_path / "out")
    for name in ("", "  ", "#1", "__ignore__", "Disc", "_background_"):
        with pytest.raises(PixelwiseError, match="class"):
            labels.set_classes([*labels.classes, name])
    put(labels.folder / "masks/0.png", np.zeros((3, 3), np.uint8))
    with pytest.raises(PixelwiseError, match="does not fit its photo"):
        labels.read_mask("0")


def test_a_mask_is_read_as_it_is_on_disk(folder, tmp_path):
    labels = open_label_set(folder, tmp_path / "out", ["disc"])
    drawn = np.ones((64, 96), np.uint8)
    labels.write_mask("0", drawn)
    drawn[:] = labels.read_mask("0")[:] = 255
    assert (labels.read_mask("0") == 1).all()
    put(labels.folder / "masks/0.png", np.zeros((64, 96), np.uint8))
    assert not labels.read_mask("0").any()
