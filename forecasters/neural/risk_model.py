"""The heads of the risk family, and its losses. Returns here are divided by the typical volatility."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from .batch import Batch
from .losses import (
    EPSILON,
    correlation_errors,
    correlation_likelihood,
    correlation_rmse,
    masked_mean,
    qlike,
    rmse,
    unit_returns,
)
from .model import Model, Network

PARTS = ("mean", "volatility", "correlation")
_FLOOR = 1e-3
_MOST_RATIO = 100.0
_SHARES = (0.0, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 1.0)
# For each correction: its part, its weight in the loss, and the standard errors by which it must pay to be kept.
_CORRECTED = ("mean", "volatility", "volatility", "correlation")
_WEIGHTS = (1.0, 1.0, 0.25, 3.0)
_MARGINS = (2.0, 0.5, 0.5, 1.0)


class Encoding(NamedTuple):
    """A network's output where z is not all.

    `inner` is its own B for the correlation head, `codes` is added to z for that head alone, and `early` is a
    state for heads of its own.
    """

    z: Tensor
    inner: Tensor | None = None
    codes: Tensor | None = None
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

    correlation_loss = staticmethod(correlation_rmse)

    def __init__(self, width: int, free_inner: bool) -> None:
        super().__init__()
        self.mean, self.volatility, self.specific = nn.Linear(width, 1), nn.Linear(width, 1), nn.Linear(width, 1)
        self.inner = nn.Parameter(torch.eye(width)) if free_inner else None

    def factors(self, encoding: Encoding) -> Tensor:
        """F, with the network's B if it gave one."""
        z = encoding.z if encoding.codes is None else encoding.z + encoding.codes
        inner = self.inner if encoding.inner is None else encoding.inner.float()
        return (z if inner is None else z @ inner) / math.sqrt(z.shape[-1])

    def forward(self, encoding: Encoding, batch: Batch) -> Outputs:
        z = encoding.z
        volatility, specific = (softplus(head(z)[..., 0]) + _FLOOR for head in (self.volatility, self.specific))
        return Outputs(self.mean(z)[..., 0], volatility, self.factors(encoding), specific)

    def unexplained(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The mean and the volatility that are left to learn: here, the horizon's own."""
        return moments(batch.targets["future"])

    def losses(self, out: Outputs, batch: Batch, masks: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """The loss of each part, over the stocks of its mask."""
        future = batch.targets["future"]
        mean, volatility = moments(future)
        loadings = out.loadings * (out.loadings.square().sum(-1) + out.specific).rsqrt()[..., None]
        return {
            "mean": rmse(out.mean, mean, masks["mean"]),
            "volatility": rmse(out.volatility, volatility, masks["volatility"]),
            "correlation": self.correlation_loss(loadings, future, masks["correlation"]),
        }

    def validate(self, outputs: Sequence[Outputs], batches: Sequence[Batch], parts: Sequence[str]) -> float:
        """The sum of the losses of `parts`."""
        total = 0.0
        for out, batch in zip(outputs, batches, strict=True):
            losses = self.losses(out, batch, _labelled(batch))
            total += batch.samples * sum(float(losses[part]) for part in parts)
        return total / sum(batch.samples for batch in batches)

    def calibrate(self, outputs: Sequence[Outputs], batches: Sequence[Batch], parts: Sequence[str]) -> None:
        """Settle what is left open after training: here, nothing."""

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

    def forward(self, encoding: Encoding, batch: Batch) -> Outputs:
        z = encoding.z
        volatility = 2 * torch.tanh((self.volatility(z) + self.stance(batch.targets["stance"])) / 4)
        specific = softplus(self.specific(z)[..., 0] - 3)
        return Outputs(0.1 * self.mean(z)[..., 0], volatility, 0.25 * self.factors(encoding), specific)

    def unexplained(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The horizon's mean and volatility against the prior's."""
        return moments(_shocks(batch))

    def losses(self, out: Outputs, batch: Batch, masks: Mapping[str, Tensor]) -> dict[str, Tensor]:
        terms = zip(_errors(out, batch, masks).mean(0), _WEIGHTS, strict=True)
        mean, far, near, correlation = (loss * weight for loss, weight in terms)
        return {"mean": mean, "volatility": far + near, "correlation": correlation}

    def validate(self, outputs: Sequence[Outputs], batches: Sequence[Batch], parts: Sequence[str]) -> float:
        """The change in loss against the prior, taking each correction whole or by half, whichever does better."""
        change = _changes(outputs, batches, (0.0, 0.5, 1.0), False)[1:].mean(1).amin(0).tolist()
        return sum(c * weight for c, weight, part in zip(change, _WEIGHTS, _CORRECTED, strict=True) if part in parts)

    def calibrate(self, outputs: Sequence[Outputs], batches: Sequence[Batch], parts: Sequence[str]) -> None:
        """Trust each correction by the share that minimises its loss plus a margin for the loss's noise.

        Overlapping horizons count once. Correlations are judged by their likelihood, which, unlike their
        squared error, punishes a matrix that makes some portfolio look too safe.
        """
        self.trust = self.trust.new_tensor([part in parts for part in _CORRECTED])
        if batches:
            changes, horizon = _changes(outputs, batches, _SHARES, True), batches[0].targets["future"].shape[-1]
            independent = changes.shape[1] / changes.new_tensor([horizon, horizon, 1, horizon])
            noise = changes.std(1, correction=0) / (independent - 1).clamp_min(EPSILON).sqrt()
            bound = changes.mean(1) + changes.new_tensor(_MARGINS) * noise
            self.trust *= changes.new_tensor(_SHARES)[bound.nan_to_num(math.inf).argmin(0)] * (independent > 1)

    def final(self, out: Outputs) -> Outputs:
        return _scaled(out, self.trust)


def _shocks(batch: Batch) -> Tensor:
    """The horizon's returns, standardised by the prior."""
    targets = batch.targets
    return ((targets["future"] - targets["mean"][..., None]) / targets["volatility"][..., :1]).clamp(-15, 15)


def _errors(out: Outputs, batch: Batch, masks: Mapping[str, Tensor], likelihood: bool = False) -> Tensor:
    """Each sample's losses, in the order of `trust`: squared error, QLIKE twice, and the correlations' error."""
    targets, shocks = batch.targets, _shocks(batch)
    future = targets["future"]
    realised = torch.stack([future.square().mean(-1), future[..., 0].square()], -1)
    variance = qlike(out.volatility, (realised / targets["volatility"].square()).clamp_max(_MOST_RATIO))
    length = (1 + out.loadings.square().sum(-1) + out.specific).rsqrt()[..., None]
    loadings = torch.cat([targets["loadings"], out.loadings], -1) * length
    if likelihood:
        correlation = correlation_likelihood(loadings, shocks, masks["correlation"])
    else:
        errors, pairs = correlation_errors(loadings, *unit_returns(future, masks["correlation"]))
        correlation = errors / pairs.clamp_min(1)
    mean = masked_mean((out.mean - shocks.mean(-1)).square(), masks["mean"], 1)
    far, near = (masked_mean(part, masks["volatility"], 1) for part in variance.unbind(-1))
    return torch.stack([mean, far, near, correlation], -1)


def _changes(outputs: Sequence[Outputs], batches: Sequence[Batch], shares: Sequence[float], likelihood: bool) -> Tensor:
    """Shares x samples x corrections: the losses with that share of every correction, less those with the first."""
    tried = []
    for share in shares:
        trust = outputs[0].mean.new_full((len(_CORRECTED),), share)
        runs = zip(outputs, batches, strict=True)
        tried.append(torch.cat([_errors(_scaled(out, trust), run, _labelled(run), likelihood) for out, run in runs]))
    return torch.stack(tried) - tried[0]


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
        return self.heads(encoding._replace(z=encoding.z.float()), batch), encoding

    def loss(self, batch: Batch, progress: float) -> Tensor:
        losses = self.heads.losses(self(batch)[0], batch, _labelled(batch))
        return torch.stack([losses[part] for part in self.parts]).sum()

    def validate(self, batches: Sequence[Batch]) -> float:
        return self.heads.validate([self(batch)[0] for batch in batches], batches, self.parts)

    def calibrate(self, batches: Sequence[Batch]) -> None:
        self.heads.calibrate([self(batch)[0] for batch in batches], batches, self.parts)

    def predict(self, batch: Batch) -> dict[str, Tensor]:
        return self.heads.final(self(batch)[0])._asdict()
