"""GLAM's training against its plain form, at the paper's sizes, on random inputs.

    python benchmarks/speed_glam.py           # one CPU core, 374 stocks
    python benchmarks/speed_glam.py --cuda    # 100 epochs at 2,514 stocks, and agreement with the CPU

The plain form has the same modules, weights, samples and optimiser steps. It encodes each sample's 20 days anew
and compares N x N correlation matrices. Both forms run the graph layer on a sample's last day only.
"""

import argparse
import copy
import time
from dataclasses import replace

import torch
from harness import show
from torch import Tensor, nn

from riskwalk.forecasters.glam import GLAM
from riskwalk.forecasters.neural.batch import Batch, Edges, NewsBatch
from riskwalk.forecasters.neural.inputs import Shape
from riskwalk.forecasters.neural.losses import masked_mean, root, unit_returns
from riskwalk.forecasters.neural.model import Model, Network
from riskwalk.forecasters.neural.risk_model import Encoding, Heads
from riskwalk.forecasters.neural.runtime import Runtime
from riskwalk.forecasters.neural.trainer import Schedule, runs, train

LOOKBACK, HORIZON, FIELDS, BATCH_DAYS = 20, 10, 5, 32
#: Stocks, relation types, edges and articles a day in the paper's IN-NY and BE-NA sets.
SMALL, LARGE = (374, 58, 3255, 176), (2514, 34, 4986, 1095)


def problem(
    sizes: tuple[int, int, int, int], samples: int, width: int = 100, device: str = "cpu"
) -> tuple[Model, Batch]:
    """GLAM with the paper's heads and loss, and one batch with all `samples`. The same on every device."""
    (size, relations, edges, articles), days = sizes, samples + LOOKBACK - 1
    torch.manual_seed(0)
    shape = Shape(FIELDS, LOOKBACK, width, True, width, size, relations, ("relations",), {})
    model = GLAM(prior="none", width=width, dropout=0).assemble(shape).to(device)
    with torch.device(device):
        none, quoted = torch.zeros(0, dtype=torch.long), torch.ones(days, size, dtype=torch.bool)
        day, stocks = torch.arange(days).repeat_interleave(articles), torch.arange(size)
        weight, holds = torch.ones(edges), torch.ones(days, edges, dtype=torch.bool)
    features, vectors, future = (
        torch.randn(dims).to(device) for dims in ((days, size, FIELDS), (len(day), width), (samples, size, HORIZON))
    )
    source, step, relation = (torch.randint(high, (edges,)).to(device) for high in (size, size - 1, relations))
    return model, Batch(
        features,
        features[..., 0],
        quoted,
        quoted,
        torch.rand(days, 3).to(device),
        stocks,
        stocks,
        NewsBatch(vectors, day, day.float(), none, none, {}, days, size),
        Edges(source, (source + 1 + step) % size, relation, weight, torch.zeros_like(source), holds, size),
        LOOKBACK,
        {"future": future, "labelled": (torch.rand(samples, size) > 0.02).to(device)},
    )


def cut(batch: Batch, first: int, stop: int) -> Batch:
    """The batch of the samples from `first` to before `stop`."""
    assert batch.news is not None and batch.edges is not None
    news, days = batch.news, slice(first, stop + batch.lookback - 1)
    own = (news.day >= days.start) & (news.day < days.stop)
    items = news.vectors[own], news.day[own] - first, news.hours[own]
    return replace(
        batch,
        **{name: getattr(batch, name)[days] for name in ("features", "returns", "quoted", "alive", "calendar")},
        news=NewsBatch(*items, news.tag_item, news.tag_stock, {}, days.stop - first, batch.size),
        edges=replace(batch.edges, holds=batch.edges.holds[days]),
        targets={name: values[first:stop] for name, values in batch.targets.items()},
    )


class WindowByWindow(nn.Module):
    """GLAM's transformer and lag mix, run on each sample's own window. The windows are cut once."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network, self.windows = network, {}

    def forward(self, batch: Batch) -> Encoding:
        if batch not in self.windows:
            self.windows[batch] = [cut(batch, sample, sample + 1) for sample in range(batch.samples)]
        return self.network.relate(torch.cat([self.network.states(one) for one in self.windows[batch]]), batch)

    def penalty(self) -> float:
        return 0.0


class DenseHeads(Heads):
    """The correlation loss on N x N matrices."""

    @staticmethod
    def correlation_loss(loadings: Tensor, future: Tensor, mask: Tensor) -> Tensor:
        unit, mask = unit_returns(future, mask)
        pairs = mask[:, :, None] & mask[:, None] & ~torch.eye(mask.shape[1], dtype=torch.bool)
        return root(masked_mean((loadings @ loadings.mT - unit @ unit.mT).square(), pairs))


def plain_form(model: Model) -> Model:
    """A copy of `model` that uses neither identity."""
    plain = copy.deepcopy(model)
    plain.network, plain.heads.__class__ = WindowByWindow(plain.network), DenseHeads
    return plain


def seconds_per_step(model: Model, batches: list[Batch]) -> float:
    """The least CPU time of three passes, after one to warm up."""
    times = []
    for _ in range(4):
        began = time.process_time()
        train(model, batches, [], Schedule(1, 1e-3))
        times.append((time.process_time() - began) / len(batches))
    return min(times[1:])


def on_cpu() -> None:
    torch.set_num_threads(1)
    model, batch = problem(SMALL, BATCH_DAYS)
    mixed = copy.deepcopy(model)
    mixed.mixed = True
    forms = {"plain": plain_form(model), "riskwalk": model, "riskwalk, bfloat16": mixed}
    losses = {name: form.loss(batch, 0.5).item() for name, form in forms.items()}
    times = {name: seconds_per_step(form, [batch]) for name, form in forms.items()}
    rows = [
        {"form": name, "loss": f"{losses[name]:.6f}", "seconds a step": f"{took:.3f}"}
        | {"speed-up": f"{times['plain'] / took:.1f}x"}
        for name, took in times.items()
    ]
    show(f"GLAM, {SMALL[0]} stocks, width 100, {BATCH_DAYS} samples a step, one core", rows)


def on_cuda() -> None:
    if not torch.cuda.is_available():
        print("Skipped: torch sees no GPU.")
        return
    gradients = []
    for device in ("cpu", "cuda"):
        model, batch = problem(SMALL, BATCH_DAYS, device=device)
        model.loss(batch, 0.5).backward()
        gradients.append(torch.cat([p.grad.flatten().cpu() for p in model.parameters() if p.grad is not None]))
    disagreement = float((gradients[1] - gradients[0]).norm() / gradients[0].norm())
    model, batch = problem(LARGE, 1069, device="cuda")
    model.mixed = Runtime.choose("cuda", "auto", 1).bfloat16
    training, validation = (
        [cut(batch, *run) for run in runs(rows, BATCH_DAYS)] for rows in (range(870), range(880, 1069))
    )
    torch.cuda.synchronize()
    began = time.perf_counter()
    train(model, training, validation, Schedule(100, 1e-3))
    torch.cuda.synchronize()
    row = {"seconds": f"{time.perf_counter() - began:.1f}", "gradient's distance from the CPU's": f"{disagreement:.1e}"}
    show(f"GLAM, {LARGE[0]:,} stocks, 100 epochs, {torch.cuda.get_device_name()}", [row])
    if not disagreement < 1e-3:
        raise SystemExit("CUDA and the CPU disagree.")


def main(cuda: bool = False) -> None:
    on_cuda() if cuda else on_cpu()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cuda", action="store_true", help="time the 2,514-stock job on a GPU")
    main(parser.parse_args().cuda)
