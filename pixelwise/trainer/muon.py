"""Muon (Jordan et al., 2024): momentum, made orthogonal, so that a layer learns in all directions at one pace.

PyTorch's own takes only matrices. This one takes convolutions too, and leaves the small tensors to AdamW.
"""

import math
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.9
_FEWEST_CHANNELS = 64
_ADAMW_RMS = 0.2  # Of a typical AdamW update at rate 1, so that the same rates suit both.
_QUINTIC, _ITERATIONS = (3.4445, -4.775, 2.0315), 4


def orthogonalise(matrix: Tensor, dtype: torch.dtype) -> Tensor:
    """The same singular vectors, with all but the least singular values near 1, by Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T, dtype).T
    x = (matrix / matrix.norm().clamp(min=1e-12)).to(dtype)
    if dtype == torch.float32 and x.shape[1] > 2 * x.shape[0]:
        return _product_of_iterations(x @ x.T) @ x
    a, b, c = _QUINTIC
    for _ in range(_ITERATIONS):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


def _product_of_iterations(gram: Tensor) -> Tensor:
    """What they multiply a wide matrix by, from its small Gram matrix alone. In bfloat16 this would diverge."""
    a, b, c = _QUINTIC
    factors: list[Tensor] = []
    for _ in range(_ITERATIONS):
        if factors:
            gram = factors[-1] @ gram @ factors[-1]
        factors.append(torch.addmm(gram, gram, gram, beta=b, alpha=c))
        factors[-1].diagonal().add_(a)
    return torch.linalg.multi_dot(factors)


class Muon(torch.optim.AdamW):
    def __init__(self, groups: list[dict[str, Any]], weight_decay: float, dtype: torch.dtype) -> None:
        """``dtype`` is the one that the device multiplies matrices fastest in."""
        super().__init__(groups, weight_decay=weight_decay)
        self.dtype = torch.bfloat16 if dtype == torch.bfloat16 else torch.float32

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None and weight.ndim > 1 and min(weight.shape[:2]) >= _FEWEST_CHANNELS:
                    self._update(weight, weight.grad, group["lr"], group["weight_decay"])
                    weight.grad = None  # AdamW then passes it over.
        super().step()

    def _update(self, weight: Tensor, gradient: Tensor, rate: float, decay: float) -> None:
        state = self.state[weight]
        if not state:  # AdamW expects a step count in any state that it loads.
            state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
        momentum = state["momentum"].lerp_(gradient, 1 - _MOMENTUM)
        ahead = gradient.lerp_(momentum, _MOMENTUM).movedim(1, -1)  # In channels-last, the order that memory is in.
        update = orthogonalise(ahead.flatten(1), self.dtype)
        step = rate * _ADAMW_RMS * math.sqrt(max(update.shape))
        weight.mul_(1 - rate * decay).sub_(update.reshape(ahead.shape).movedim(-1, 1), alpha=step)
