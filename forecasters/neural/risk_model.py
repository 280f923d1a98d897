"""The heads of the risk family, and its losses. Returns here are divided by the typical volatility."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from .batch import Batch
from .losses import correlation_errors, correlation_rmse, masked_mean, qlike, rmse, unit_returns
from .model import Model, Network

PARTS = ("mean", "volatility", "correlation")
_FLOOR = 1e-3
_MOST_RATIO = 100.0
_SHARES = (0.0, 0.25, 0.5, 0.75, 1.0)


class Encoding(NamedTuple):
    """A network's output where z is not all: its own B for the correlation head, and a state for other heads."""

    z: Tensor
    inner: Tensor | None = None
    early: Tensor | None = None


class Outputs(NamedTuple):
    """The heads' outputs. Correlations come from scaling prior + F F' + diag(specific) to a unit diagonal."""

    mean: Tensor
    volatility: Tensor
    loadings: Tensor
    specific: Tensor


def moments(future: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and the standard deviation of the horizon's returns. A single return is its own spread."""
    return future.mean(-1), future.std(-1) if future.shape[-1] > 1 else future[..., 0].abs()


class Heads(nn.Module):
    """The paper's heads: mean = Lin z, volatility = softplus Lin z and F = Z B / sqrt(d), trained on RMSE."""

    def __init__(self, width: int, free_inner: bool) -> None:
        super().__init__()
        self.mean, self.volatility, self.specific = nn.Linear(width, 1), nn.Linear(width, 1), nn.Linear(width, 1)
        self.inner = nn.Parameter(torch.eye(width)) if free_inner else None

    def factors(self, z: Tensor, inner: Tensor | None) -> Tensor:
        """F, with the network's B if it gave one."""
        inner = self.inner if inner is None else inner.float()
        return (z if inner is None else z @ inner) / math.sqrt(z.shape[-1])

    def forward(self, z: Tensor, inner: Tensor | None, batch: Batch) -> Outputs:
        volatility, specific = (softplus(head(z)[..., 0]) + _FLOOR for head in (self.volatility, self.specific))
        return Outputs(self.mean(z)[..., 0], volatility, self.factors(z, inner), specific)

    def losses(self, out: Outputs, batch: Batch, masks: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """The loss of each part, over the stocks of its mask."""
        future = batch.targets["future"]
        mean, volatility = moments(future)
        loadings = out.loadings * (out.loadings.square().sum(-1) + out.specific).rsqrt()[..., None]
        return {
            "mean": rmse(out.mean, mean, masks["mean"]),
            "volatility": rmse(out.volatility, volatility, masks["volatility"]),
            "correlation": correlation_rmse(loadings, future, masks["correlation"]),
        }

    def validate(self, outputs: Sequence[Outputs], batches: Sequence[Batch], parts: Sequence[str]) -> float:
        """The sum of the losses of `parts`."""
        total = 0.0
        for out, batch in zip(outputs, batches, strict=True):
            losses = self.losses(out, batch, _labelled(batch))
            total += batch.samples * sum(float(losses[part]) for part in parts)
        return total / sum(batch.samples for batch in batches)

    def final(self, out: Outputs) -> Outputs:
        """What the forecast is made from."""
        return out


class Corrections(Heads):
    """Heads that correct a prior. The mean moves in units of its volatility, and `volatility` is a log factor.

    `trust` is the share of each correction that the forecast takes: mean, volatility at the horizon and at
    one day, and correlation. It is zero until validation raises it.
    """

    trust: Tensor

    def __init__(self, width: int, free_inner: bool) -> None:
        super().__init__(width, free_inner)
        self.volatility, self.stance = nn.Linear(width, 2), nn.Linear(2, 2, bias=False)
        for parameter in (*self.mean.parameters(), *self.volatility.parameters(), self.stance.weight):
            nn.init.zeros_(parameter)
        self.register_buffer("trust", torch.zeros(4))

    def forward(self, z: Tensor, inner: Tensor | None, batch: Batch) -> Outputs:
        volatility = 2 * torch.tanh((self.volatility(z) + self.stance(batch.targets["stance"])) / 4)
        specific = softplus(self.specific(z)[..., 0] - 3)
        return Outputs(0.1 * self.mean(z)[..., 0], volatility, 0.25 * self.factors(z, inner), specific)

    def _errors(self, out: Outputs, batch: Batch, masks: Mapping[str, Tensor]) -> Tensor:
        """Each sample's four losses, in the order of `trust`."""
        targets = batch.targets
        future, volatility = targets["future"], targets["volatility"]
        surprise = ((future.mean(-1) - targets["mean"]) / volatility[..., 0]).clamp(-3, 3)
        realised = torch.stack([future.square().mean(-1), future[..., 0].square()], -1)
        variance = qlike(out.volatility, (realised / volatility.square()).clamp_max(_MOST_RATIO))
        length = (1 + out.loadings.square().sum(-1) + out.specific).rsqrt()[..., None]
        loadings = torch.cat([targets["loadings"], out.loadings], -1) * length
        errors, pairs = correlation_errors(loadings, *unit_returns(future, masks["correlation"]))
        losses = [
            masked_mean((out.mean - surprise).square(), masks["mean"], 1),
            *(masked_mean(part, masks["volatility"], 1) for part in variance.unbind(-1)),
            errors / pairs.clamp_min(1),
        ]
        return torch.stack(losses, -1)

    def losses(self, out: Outputs, batch: Batch, masks: Mapping[str, Tensor]) -> dict[str, Tensor]:
        mean, far, near, correlation = self._errors(out, batch, masks).mean(0)
        return {"mean": mean, "volatility": far + 0.25 * near, "correlation": correlation}

    def validate(self, outputs: Sequence[Outputs], batches: Sequence[Batch], parts: Sequence[str]) -> float:
        """Set `trust`, and return the change in loss against the prior that it gives."""
        tried = []
        for share in _SHARES:
            trust = torch.full_like(self.trust, share)
            runs = zip(outputs, batches, strict=True)
            tried.append(torch.cat([self._errors(_scaled(out, trust), batch, _labelled(batch)) for out, batch in runs]))
        changes = torch.stack(tried) - tried[0]
        change, best = changes.mean(1).min(0)
        trained = change.new_tensor([part in parts for part in ("mean", "volatility", "volatility", "correlation")])
        self.trust = change.new_tensor(_SHARES)[best] * trained
        return float((change * trained) @ change.new_tensor([1, 1, 0.25, 1]))

    def final(self, out: Outputs) -> Outputs:
        return _scaled(out, self.trust)


def _labelled(batch: Batch) -> dict[str, Tensor]:
    return dict.fromkeys(PARTS, batch.targets["labelled"])


def _scaled(out: Outputs, trust: Tensor) -> Outputs:
    return Outputs(
        out.mean * trust[0], out.volatility * trust[1:3], out.loadings * trust[3].sqrt(), out.specific * trust[3]
    )


def risk_heads(width: int, prior: str, free_inner: bool = True) -> Heads:
    """The heads for `prior`. Without `free_inner`, B is the network's, or else the identity."""
    return (Heads if prior == "none" else Corrections)(width, free_inner)


class RiskModel(Model):
    """A network under the shared heads, trained on the sum of the losses of `parts`."""

    def __init__(self, network: Network, heads: Heads, parts: Sequence[str] = PARTS) -> None:
        super().__init__(network)
        self.heads, self.parts = heads, parts

    def forward(self, batch: Batch) -> tuple[Outputs, Encoding]:
        encoded = self.encode(batch)
        encoding = encoded if isinstance(encoded, Encoding) else Encoding(encoded)
        return self.heads(encoding.z.float(), encoding.inner, batch), encoding

    def loss(self, batch: Batch, progress: float) -> Tensor:
        losses = self.heads.losses(self(batch)[0], batch, _labelled(batch))
        return torch.stack([losses[part] for part in self.parts]).sum()

    def validate(self, batches: Sequence[Batch]) -> float:
        return self.heads.validate([self(batch)[0] for batch in batches], batches, self.parts)

    def predict(self, batch: Batch) -> dict[str, Tensor]:
        return self.heads.final(self(batch)[0])._asdict()
