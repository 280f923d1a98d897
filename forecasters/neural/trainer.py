"""The one training loop: a purged split, Adam with cosine annealing, and early stopping."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch

from ...engine.errors import ModelError
from .batch import Batch
from .model import Model


@dataclass(frozen=True)
class Schedule:
    """How long and how fast to train. In a `warm` start the weights that it begins with may be kept."""

    epochs: int
    learning_rate: float
    weight_decay: float = 0.0
    patience: int | None = None
    warm: bool = False


def runs(rows: range, length: int) -> list[tuple[int, int]]:
    """Cut `rows` into runs of about equal length, at most `length`: (first, stop) for each."""
    if not rows:
        return []
    return [(int(run[0]), int(run[-1]) + 1) for run in np.array_split(rows, math.ceil(len(rows) / length))]


def train(model: Model, training: Sequence[Batch], validation: Sequence[Batch], schedule: Schedule) -> pd.DataFrame:
    """Leave `model` at its best epoch on `validation`, or at its last without any. Returns the loss curve."""
    optimiser = torch.optim.AdamW(
        model.parameters(), schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True
    )
    curve, best, best_loss, best_state = [], 0, math.inf, {}
    for epoch in range(0 if schedule.warm and validation else 1, schedule.epochs + 1):
        training_loss = math.nan
        if epoch:
            rate = schedule.learning_rate * (1 + math.cos(math.pi * (epoch - 1) / schedule.epochs)) / 2
            optimiser.param_groups[0]["lr"] = rate
            training_loss = _epoch(model, training, optimiser, 1.0 if schedule.warm else epoch / schedule.epochs)
            if not math.isfinite(training_loss):
                raise ModelError(f"The training loss was {training_loss} in epoch {epoch}. Lower learning_rate.")
        model.eval()
        with torch.no_grad():
            loss = model.validate(validation) if validation else math.nan
        curve.append((epoch, training_loss, loss))
        if loss < best_loss or not math.isfinite(best_loss):
            best, best_loss = epoch, loss
            best_state = {name: values.clone() for name, values in model.state_dict().items()}
        elif schedule.patience is not None and epoch - best >= schedule.patience:
            break
    model.load_state_dict(best_state)
    model.zero_grad()
    with torch.no_grad():
        model.calibrate(validation)
    table = pd.DataFrame(curve, columns=["epoch", "training_loss", "validation_loss"])
    return table.assign(kept=table["epoch"] == best)


def _epoch(model: Model, batches: Sequence[Batch], optimiser: torch.optim.Optimizer, progress: float) -> float:
    model.train()
    losses = []
    for at in torch.randperm(len(batches)).tolist():
        optimiser.zero_grad()
        loss = model.loss(batches[at], progress) + model.network.penalty()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
        optimiser.step()
        losses.append(loss.detach())
    return float(torch.stack(losses).mean())
