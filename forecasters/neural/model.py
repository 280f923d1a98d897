"""What the trainer trains: a network with the heads and the loss of its family."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .batch import Batch


class Network(nn.Module):
    """An architecture. `forward(batch)` gives z, S x N x `width`: one vector per sample and stock."""

    width: int

    def penalty(self) -> Tensor | float:
        """What to add to the training loss, such as an L1 term."""
        return 0.0


class Model(nn.Module):
    """A network and its heads. While `mixed` is set the network trains in bfloat16; heads and losses never do."""

    mixed = False

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def encode(self, batch: Batch) -> Any:
        """The network's output."""
        with torch.autocast(batch.features.device.type, torch.bfloat16, enabled=self.mixed and self.training):
            return self.network(batch)

    def loss(self, batch: Batch, progress: float) -> Tensor:
        """The training loss. `progress` is epoch / epochs, and 1 throughout a warm start."""
        raise NotImplementedError

    def validate(self, batches: Sequence[Batch]) -> float:
        """The loss that early stopping watches."""
        total = sum(float(self.loss(batch, 1.0)) * batch.samples for batch in batches)
        return total / sum(batch.samples for batch in batches)

    def calibrate(self, batches: Sequence[Batch]) -> None:
        """Called once after training, with the validation batches. There may be none."""

    def predict(self, batch: Batch) -> dict[str, Tensor]:
        """The outputs by name, each S x N x ..."""
        raise NotImplementedError

    def load_arrays(self, weights: Mapping[str, np.ndarray]) -> None:
        """Take over saved weights. Raises RuntimeError if their names or shapes differ."""
        self.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})

    def inherit(self, older: nn.Module) -> None:
        """Take over the weights of a model that knew fewer assets or relations. New rows stay as they are."""
        own = self.state_dict()
        for name, values in older.state_dict().items():
            if name in own:
                own[name][tuple(slice(length) for length in values.shape)] = values
