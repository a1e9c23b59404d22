"""A network with its optimiser: which layers train, and one update."""

import math
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import gather_object, send_to_device
from accelerate.utils.memory import clear_device_cache
from torch import Tensor, nn

from pixelwise.config import Config
from pixelwise.devices import memory_format
from pixelwise.errors import PixelwiseError
from pixelwise.models import SPECS
from pixelwise.models.spec import BACKBONE_PARTS, Part
from pixelwise.runtimes.pytorch import PixelsToLogits
from pixelwise.trainer.batches import Crop, derived_seed
from pixelwise.trainer.losses import total_loss
from pixelwise.trainer.muon import Muon
from pixelwise.trainer.norms import Norm, batch_norms, synchronise, thaw
from pixelwise.trainer.recipe import Recipe
from pixelwise.trainer.winograd import WinogradConvolutions

_DTYPES = {"no": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}


class _Trainee(nn.Module):
    def __init__(self, module: PixelsToLogits, features: bool) -> None:
        super().__init__()
        self.module, self.features = module, features

    def forward(self, inputs: list[Tensor]) -> tuple[Tensor, ...]:
        if not self.features:
            return self.module(inputs[0])
        return self.module.decode(
            [layer.to(torch.float32, memory_format=memory_format(layer.device)) for layer in inputs]
        )


class Learner:
    def __init__(
        self, network: nn.Module, config: Config, recipe: Recipe, accelerator: Accelerator, log: Callable[[str], None]
    ) -> None:
        self.network, self.recipe, self.accelerator, self.log = network, recipe, accelerator, log
        self.spec, self.dtype = SPECS[config.architecture], _DTYPES[accelerator.mixed_precision]
        self.at_once = recipe.batch_size
        """How many photos are on the device at a time. The gradients of a larger batch are accumulated."""
        self._memory_is_probed = accelerator.num_processes == 1
        self.module = PixelsToLogits(network, config.preprocessing).place(accelerator.device)
        if accelerator.num_processes > 1:
            synchronise(network, accelerator.device)
        parts = self.spec.parameter_groups(network)
        self.features = not recipe.alters_pixels and not any(
            parts.get(p) and recipe.rates.get(p) for p in BACKBONE_PARTS
        )
        """Whether the backbone's output for a photo never changes, so that it is computed once."""
        self.frozen_norms: list[Norm] = []
        self.backbone_norms: list[Norm] = []
        optimizer = self._make_optimizer(self._choose_parameters(parts))
        self._local = _Trainee(self.module, self.features)
        self.trainee, self.optimizer = accelerator.prepare(self._local, optimizer)

    def _make_optimizer(self, groups: list[dict[str, Any]]) -> torch.optim.Optimizer:
        decay = self.recipe.weight_decay
        if self.recipe.optimizer == "sgd":
            return torch.optim.SGD(groups, momentum=0.9, weight_decay=decay)
        if self.recipe.optimizer == "muon":
            return Muon(groups, decay, self.dtype)
        return torch.optim.AdamW(groups, weight_decay=decay, fused=True)

    def _choose_parameters(self, parts: dict[Part, list[nn.Module]]) -> list[dict[str, Any]]:
        """Let the parts that have a rate train, and return the optimiser's groups."""
        fixed = [parameter for parameter in self.network.parameters() if not parameter.requires_grad]
        self.network.requires_grad_(False)
        groups = []
        for name, modules in parts.items():
            rate, backbone = self.recipe.rates.get(name, 0), name in BACKBONE_PARTS
            part = nn.ModuleList(modules).requires_grad_(rate > 0)
            if rate == 0 or (backbone and not self.recipe.train_backbone_norm):
                self.frozen_norms += [norm.requires_grad_(False) for norm in batch_norms(modules)]
            elif backbone:
                self.backbone_norms += batch_norms(modules)
            if parameters := [parameter for parameter in part.parameters() if parameter.requires_grad]:
                groups.append({"params": parameters, "lr": rate, "full_rate": rate})
        for parameter in fixed:  # What the network's options freeze gets no gradient, so the optimiser passes it over.
            parameter.requires_grad_(False)
        return groups

    def thaw(self, pixels: Tensor) -> None:
        """Prepare the backbone's batch norm for training, if the recipe trains it."""
        if self.backbone_norms:
            self.set_training(False)
            thaw(self.backbone_norms, lambda: self.module.encode(pixels.to(self.accelerator.device)))

    def set_training(self, training: bool, step: int = 0) -> None:
        self.trainee.train(training)
        for norm in self.frozen_norms:
            norm.eval()
        self.spec.set_fast(self.network, training and self.recipe.is_fast(step))

    def limit_batches(self, photos: int, reason: str = "") -> None:
        """Put at most so many photos on the device at a time."""
        if photos < self.at_once:
            self.at_once = photos
            self.log(
                f"{reason}Each batch of {self.recipe.batch_size} goes in parts of {photos}, with gradient accumulation."
            )

    def update(self, batches: Iterator[Crop], step: int, steps: int) -> Tensor:
        """Learn from the next ``accumulate`` batches, and return their mean loss."""
        recipe, accelerator = self.recipe, self.accelerator
        for group in self.optimizer.param_groups:
            group["lr"] = group["full_rate"] * recipe.rate_factor(step, steps)
        taken = [next(batches) for _ in range(recipe.accumulate)]
        if not self._memory_is_probed:
            self._probe_memory(taken[0])
        self.set_training(True, step)

        def attempt() -> Tensor:
            torch.manual_seed(derived_seed(recipe.seed, step, accelerator.process_index, 1))
            self.optimizer.zero_grad()
            loss = self._accumulate([part for batch in taken for part in batch.split(self.at_once)])
            self.optimizer.step()
            return loss

        # A process cannot try again by itself, since the others are waiting for its gradients.
        loss = self._within_memory(attempt, may_retry=accelerator.num_processes == 1)
        self.optimizer.zero_grad()
        return loss

    def _accumulate(self, parts: list[Crop]) -> Tensor:
        total = torch.zeros((), device=self.accelerator.device)
        for part in parts:
            with nullcontext() if part is parts[-1] else self.accelerator.no_sync(self.trainee):
                loss = (
                    self._loss(self.trainee, part)
                    * len(part.labels)
                    / (self.recipe.batch_size * self.recipe.accumulate)
                )
                self.accelerator.backward(loss)
            total += loss.detach()
        return total

    def _loss(self, module: nn.Module, batch: Crop) -> Tensor:
        device = self.accelerator.device
        # Only CUDA's batches are pinned. From other memory, a copy that is not waited for can be corrupted.
        batch = send_to_device(batch, device, non_blocking=device.type == "cuda")
        taught = batch.taught if batch.taught.numel() else None
        with WinogradConvolutions() if (device.type, self.dtype) == ("cpu", torch.float32) else nullcontext():
            logits = module(batch.inputs)
        return total_loss(logits, batch.labels, self.recipe, self.spec.align_corners, taught)

    def _within_memory(self, attempt: Callable[[], Tensor], may_retry: bool = True) -> Tensor:
        """Call ``attempt``, with smaller parts of the batch each time that the device runs out of memory."""
        while True:
            try:
                return attempt()
            except RuntimeError as error:  # On MPS it has no class of its own.
                if not isinstance(error, torch.OutOfMemoryError) and "out of memory" not in str(error):
                    raise
            if self.at_once == 1:
                raise PixelwiseError("The GPU ran out of memory on one photo; start a new run with a smaller --size.")
            smaller = math.ceil(self.at_once / 2)
            if not may_retry:
                raise PixelwiseError(f"A GPU ran out of memory; carry on with --resume --batch-size {smaller}.")
            clear_device_cache(garbage_collection=True)
            self.limit_batches(smaller, "The GPU ran out of memory. ")

    def _probe_memory(self, batch: Crop) -> None:
        """Find what fits in each process without talking to the others, and then agree on the least."""
        parameters = [parameter for parameter in self.network.parameters() if parameter.requires_grad]

        def attempt() -> Tensor:
            moments = [] if self.optimizer.state else [parameter.repeat_interleave(2) for parameter in parameters]
            with self.accelerator.autocast():
                loss = self._loss(self._local, batch.split(self.at_once)[0])
            torch.autograd.grad(loss, parameters, allow_unused=True)
            del moments  # They stood in for the optimiser's.
            return loss

        self.set_training(False)  # Batch norm then needs no other process.
        self.spec.set_fast(self.network, self.recipe.fast == 1)
        self._within_memory(attempt)
        self.limit_batches(min(gather_object([self.at_once])), "Another GPU ran out of memory. ")
        self._memory_is_probed = True

    def weights(self) -> dict[str, Tensor]:
        """What a checkpoint holds."""
        return self.spec.stored_state(self.network)

    def state_dict(self) -> dict[str, Any]:
        scaler = self.accelerator.scaler
        return {
            "network": self.weights(),
            "optimizer": self.optimizer.state_dict(),
            "scaler": scaler.state_dict() if scaler else {},
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.spec.restore(self.network, state["network"])
        self.optimizer.load_state_dict(state["optimizer"])
        if self.accelerator.scaler and state["scaler"]:
            self.accelerator.scaler.load_state_dict(state["scaler"])
