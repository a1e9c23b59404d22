"""Muon, and the order of photos."""

import numpy as np
import pytest
import torch

from pixelwise import PixelwiseError
from pixelwise.trainer.muon import Muon, orthogonalise
from pixelwise.trainer.order import Order
from samples import quick_recipe, train


@pytest.mark.parametrize("shape", [(64, 200), (200, 64), (64, 100)])
def test_orthogonalising_keeps_the_directions_and_evens_out_their_sizes(shape):
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    found = left.T @ orthogonalise(left * torch.linspace(1, 20, 64) @ right, torch.float32) @ right.T
    assert found.diagonal().min() > 0.6 and found.max() < 1.25
    assert (found - found.diagonal().diag()).abs().max() < 1e-3


def test_muon_fits_a_convolution_and_resumes_exactly():
    torch.manual_seed(0)
    photos, wanted = torch.randn(8, 64, 6, 6), torch.nn.Conv2d(64, 64, 3).requires_grad_(False)

    def fit(resume_at):
        torch.manual_seed(1)
        layer = torch.nn.Conv2d(64, 64, 3).to(memory_format=torch.channels_last)
        optimizer = Muon([{"params": [*layer.parameters()], "lr": 5e-3}], 0, torch.float32)
        for step in range(40):
            if step == resume_at:
                saved = optimizer.state_dict()
                optimizer = Muon([{"params": [*layer.parameters()]}], 0, torch.float32)
                optimizer.load_state_dict(saved)
            optimizer.zero_grad()
            (loss := (layer(photos) - wanted(photos)).square().mean()).backward()
            optimizer.step()
        return loss.item()

    assert fit(None) == fit(20) < 0.02


@pytest.mark.parametrize("seed", range(5))
def test_an_epoch_gives_each_photo_its_due(seed):
    weights = np.random.default_rng(seed).choice([1, 1, 2.5, 4], 50)
    order = Order(seed, 50, weights)
    counts = np.bincount([order[position] for position in range(50, 100)], minlength=50)
    assert np.abs(counts - 50 * weights / weights.sum()).max() < 1
    assert sorted(Order(seed, 50)[position] for position in range(50)) == [*range(50)]


def test_a_recipe_can_use_both(shapes, small_fcn, tmp_path, quick_finish):
    assert "Step 4: mIoU" in train(
        shapes, small_fcn, tmp_path / "run", quick_recipe(optimizer="muon", emphasis={"Disc": 3}, validations=2)
    )
    with pytest.raises(PixelwiseError, match="emphasis names 'dics'"):
        train(shapes, small_fcn, tmp_path / "other", quick_recipe(emphasis={"dics": 3}))
