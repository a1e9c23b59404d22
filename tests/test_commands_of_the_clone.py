"""The commands that are not installed."""

import re

import pytest
import tomli_w

from benchmarks import gpu
from pixelwise.checkpoints.checkpoint import open_checkpoint
from pixelwise.shipped import SHIPPED
from pixelwise.trainer.recipe import load_recipe
from samples import put, quick_recipe
from training import __main__ as training
from training import voc2007

pytestmark = pytest.mark.usefixtures("quick_finish")


def test_the_gpu_benchmark_runs_on_a_cpu(shipped, capsys):
    shipped("pspnet-dinov2", precision="float32")
    assert gpu.main(["--tiny", "--device", "cpu"]) == 0
    printed = capsys.readouterr().out
    assert re.findall(r"\| ([\w-]+) \| [\d.]+% \| yes \|.*\dx \|.*\dx \|", printed) == list(SHIPPED)


def test_every_shipped_recipe_is_valid_and_used():
    assert {path.stem for path in training.FOLDER.iterdir()} == {
        name for own in training.RECIPES.values() for name in own
    }
    for names in training.RECIPES.values():
        starts = [load_recipe(training.FOLDER / f"{name}.toml").start for name in names]
        assert starts == ["backbone"] + ["model"] * (len(names) - 1)


def test_recipes_are_chained_and_the_result_is_scored(shapes, tmp_path, monkeypatch, capsys):
    for name, steps in (("first", 1), ("second", 2)):
        recipe = quick_recipe(size=64, min_steps=steps, validations=0)
        put(tmp_path / f"{name}.toml", tomli_w.dumps(recipe.model_dump(exclude_none=True)))
    monkeypatch.setattr(training, "FOLDER", tmp_path)
    monkeypatch.setattr(training, "RECIPES", {"fcn": ("first", "second")})
    for _ in range(2):
        training.main(["fcn", str(shapes), "--runs", str(tmp_path / "runs")])
    printed, origin = capsys.readouterr().out, open_checkpoint(tmp_path / "runs/fcn").config.origin
    assert printed.count("already finished") == 2 and "mIoU" in printed
    assert (origin.recipe["min_steps"], origin.earlier[-1].data) == (2, "shapes")


def test_voc_2007_is_chosen_by_class_and_never_with_a_mask(tmp_path):
    for name, thing in (("000001", "sofa"), ("000002", "cat"), ("000010", "cat"), ("000020", "sofa")):
        put(tmp_path / f"a/JPEGImages/{name}.jpg", "")
        put(tmp_path / f"a/Annotations/{name}.xml", f"<annotation><object><name>{thing}</name></object></annotation>")
    put(tmp_path / "b/SegmentationClass/000020.png", "")
    assert [photo.stem for photo, _ in voc2007.chosen([tmp_path / "a", tmp_path / "b"])] == ["000001", "000010"]
