"""GLAM (Ang and Lim 2023): the global-local transformer, the heterogeneous network encoder and guided learning."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn
from torch_geometric.utils import scatter

from ..neural.batch import Batch, Edges, NewsBatch
from ..neural.blocks import AddAndNorm, Pool, TimeVector, news_attention, read_news
from ..neural.graph_blocks import edge_softmax
from ..neural.inputs import Shape
from ..neural.losses import masked_mean, rmse
from ..neural.model import Network
from ..neural.risk_model import Encoding, Heads, RiskModel, moments

if TYPE_CHECKING:
    from ..glam import GLAM

_LAG_GROUPS = 4
_EXCLUDED = -1e9


class GlobalLocalLayer(nn.Module):
    """One day at a time, each stock attends to all of the day's articles. Gives H and the backcast's residual."""

    def __init__(self, shape: Shape, dropout: float, backcast: bool) -> None:
        super().__init__()
        width = shape.width
        self.embed, self.out = nn.Linear(shape.features, width), nn.Linear(width, width)
        self.block = AddAndNorm(width, dropout)
        self.backcast = nn.Linear(width, shape.features) if backcast else None
        if shape.news:
            self.query, self.key, self.value = (nn.Linear(width, width) for _ in range(3))
            self.inner = nn.Parameter(torch.eye(width))

    def keys(self, articles: Tensor) -> Tensor:
        """Lin_K(G) W_g."""
        return self.key(articles) @ self.inner

    def forward(self, x: Tensor, u: Tensor, articles: Tensor | None, news: NewsBatch | None) -> tuple[Tensor, Tensor]:
        read = None
        if articles is not None and news is not None:
            read = read_news(self.query(u), self.keys(articles), self.value(articles), news)
        u = self.block(u, read)
        return self.out(u), x if self.backcast is None else x - self.backcast(u)


class GlobalLocalTransformer(nn.Module):
    """H = the sum of the layers' outputs, D x N x width. Day k's depends on day k alone."""

    def __init__(self, shape: Shape, options: "GLAM") -> None:
        super().__init__()
        last = options.layers - 1
        self.layers = nn.ModuleList(GlobalLocalLayer(shape, options.dropout, at < last) for at in range(last + 1))
        self.time = TimeVector(shape.width) if options.calendar else None
        self.project = nn.Linear(shape.text, shape.width) if shape.news else None
        self.identity = nn.Embedding(shape.assets, shape.width) if options.identity else None

    def forward(self, batch: Batch, attention: list[Tensor] | None = None) -> Tensor:
        """`attention`, if given, collects each layer's weights over the articles."""
        news, x = batch.news, batch.features
        time = x.new_zeros(batch.days, 1) if self.time is None else self.time(batch)
        context = time[:, None] if self.identity is None else time[:, None] + self.identity(batch.stocks)
        articles = None
        if self.project is not None and news is not None:
            articles = self.project(news.vectors) + time.index_select(0, news.day)
        outputs = []
        for layer in self.layers:
            assert isinstance(layer, GlobalLocalLayer)
            u = layer.embed(x) + context
            if attention is not None and articles is not None and news is not None:
                attention.append(news_attention(layer.query(u), layer.keys(articles), news))
            h, x = layer(x, u, articles, news)
            outputs.append(h)
        return sum(outputs[1:], outputs[0])


class LagMix(nn.Module):
    """LN(H_K + sum_k w_k H_k), with weights over the K days for each of four groups of channels."""

    def __init__(self, width: int, lookback: int) -> None:
        super().__init__()
        groups = math.gcd(width, _LAG_GROUPS)
        halflives = lookback / 2.0 ** torch.arange(groups)
        decay = 0.5 ** (torch.arange(lookback).flip(0) / halflives[:, None])
        self.weights, self.norm = nn.Parameter(decay / decay.norm(dim=1, keepdim=True)), nn.LayerNorm(width)

    def forward(self, h: Tensor) -> Tensor:
        """D x N x width to S x N x width, as a product with a banded S x D matrix."""
        (groups, lookback), days = self.weights.shape, len(h)
        samples = days - lookback + 1
        band = nn.functional.pad(self.weights, (samples - 1, samples - 1)).unfold(1, days, 1).flip(1)
        mixed = torch.einsum("gsd,dngc->sngc", band, h.unflatten(-1, (groups, -1)))
        return self.norm(h[lookback - 1 :] + mixed.flatten(-2))


class HeterogeneousEncoder(nn.Module):
    """Attention over the neighbours within each relation, then over the relations that reach a stock.

    Row 0 of `inner` and `mixing` belongs to the self-loop, and row 1 + r to relation r.
    """

    def __init__(self, shape: Shape, skip: bool) -> None:
        super().__init__()
        width, self.skip = shape.width, skip
        self.query, self.key, self.value = (nn.Linear(width, width) for _ in range(3))
        noise = torch.randn(1 + shape.relations, width, width) * 0.1 / math.sqrt(width)
        self.inner = nn.Parameter(torch.eye(width) + noise)
        self.mixing, self.offset = nn.Parameter(torch.eye(1 + shape.relations)[0].clone()), nn.Parameter(torch.zeros(1))
        self.pool = Pool(width)

    def shared_inner(self) -> Tensor:
        """B = sum_r w_r W_r + b, for the correlation head."""
        return (self.mixing[:, None, None] * self.inner).sum(0) + self.offset

    def messages(self, h: Tensor, edges: Edges) -> tuple[Tensor, Tensor, Tensor]:
        """For each (stock, relation), then each self-loop: its message, its stock and its weight, by sample."""
        slots, count = edges.slots, len(edges.slots.target)
        holds = edges.holds[-len(h) :].T & (edges.weight > 0)[:, None]
        nodes = h.transpose(0, 1).contiguous()
        keys, values = self.key(nodes), self.value(nodes)
        queries = self.query(nodes).index_select(0, slots.target) @ self.inner.index_select(0, 1 + slots.relation)
        scores = (queries.index_select(0, slots.of_edge) * keys.index_select(0, edges.source)).sum(-1)
        scores = scores / math.sqrt(h.shape[-1]) + edges.weight.clamp_min(1e-30).log()[:, None]
        weights = edge_softmax(scores.masked_fill(~holds, _EXCLUDED), slots.of_edge, count) * holds
        messages = scatter(weights[..., None] * values.index_select(0, edges.source), slots.of_edge, dim_size=count)
        reached, stock = scatter(holds.float(), slots.of_edge, dim_size=count) > 0, slots.target
        if self.skip:
            messages = torch.cat([messages, values.float()])
            stock = torch.cat([stock, torch.arange(edges.size, device=h.device)])
            reached = torch.cat([reached, reached.new_ones(values.shape[:2])])
        shares = edge_softmax(self.pool.scores(messages).float().masked_fill(~reached, _EXCLUDED), stock, edges.size)
        return messages, stock, shares * reached

    def forward(self, h: Tensor, edges: Edges) -> Tensor:
        messages, stock, shares = self.messages(h, edges)
        z = scatter(shares[..., None] * messages, stock, dim_size=edges.size).transpose(0, 1)
        return z + h if self.skip else z


class GLAMNetwork(Network):
    """The transformer, the mix over the window's days, and the graph encoder on the last day."""

    def __init__(self, shape: Shape, options: "GLAM") -> None:
        super().__init__()
        self.width, self.shares_inner = shape.width, options.inner_weight
        self.transformer = GlobalLocalTransformer(shape, options)
        self.mix = LagMix(shape.width, shape.lookback) if options.mix else None
        self.graph = HeterogeneousEncoder(shape, options.skip) if shape.graphs else None

    def states(self, batch: Batch) -> Tensor:
        """H_K for each sample: S x N x width."""
        h = self.transformer(batch)
        return batch.latest(h) if self.mix is None else self.mix(h)

    def forward(self, batch: Batch) -> Encoding:
        h = self.states(batch)
        if self.graph is None or batch.edges is None:
            return Encoding(h, None, h)
        return Encoding(self.graph(h, batch.edges), self.graph.shared_inner() if self.shares_inner else None, h)

    def article_weights(self, batch: Batch) -> Tensor:
        """Each stock's attention over the last day's articles, averaged over the layers: N x articles."""
        assert batch.news is not None
        attention: list[Tensor] = []
        self.transformer(batch, attention)
        return torch.stack(attention).mean(0)[-1][:, batch.news.by_day.mask[-1]]

    def relation_weights(self, batch: Batch) -> Tensor:
        """For the self-loop and each relation: its mean share of attention where it reaches a stock, and its w."""
        assert self.graph is not None and batch.edges is not None
        _, stock, shares = self.graph.messages(self.states(batch), batch.edges)
        relation = torch.zeros_like(stock)
        relation[: len(batch.edges.slots.relation)] = 1 + batch.edges.slots.relation
        size = len(self.graph.mixing)
        total, count = (scatter(values[:, -1], relation, dim_size=size) for values in (shares, (shares > 0).float()))
        return torch.stack([total / count, self.graph.mixing], -1)


@dataclass(frozen=True)
class Guidance:
    """Guided learning: which stocks the intermediate heads learn from, and how the losses trade places."""

    auxiliary: bool
    eta: float
    capped: bool
    two_sided: bool
    annealed: bool
    restricted: bool

    def leaders(self, y: Tensor, mask: Tensor, progress: float) -> Tensor:
        """The stocks with y > max y - gamma (max y - mean y) in each sample, where gamma = progress + eta."""
        gamma = min(progress + self.eta, 1.0 if self.capped else math.inf)
        top = y.masked_fill(~mask, _EXCLUDED).amax(1)
        return mask & (y > (top - gamma * (top - masked_mean(y, mask, 1)))[:, None])


class GuidedModel(RiskModel):
    """L = alpha (L_mean + L_volatility) + L_correlation + (1 - alpha) L_aux, with alpha = epoch / epochs."""

    def __init__(self, network: Network, heads: Heads, parts: Sequence[str], guidance: Guidance) -> None:
        super().__init__(network, heads, parts)
        self.guidance, self.early = guidance, nn.Linear(network.width, 2)

    def loss(self, batch: Batch, progress: float) -> Tensor:
        guidance, labelled = self.guidance, batch.targets["labelled"]
        outputs, encoding = self(batch)
        mean, volatility = moments(batch.targets["future"])
        leaders = {
            "mean": guidance.leaders(mean.abs() if guidance.two_sided else mean, labelled, progress),
            "volatility": guidance.leaders(volatility, labelled, progress),
        }
        masks = leaders if guidance.restricted else dict.fromkeys(leaders, labelled)
        losses = self.heads.losses(outputs, batch, masks | {"correlation": labelled})
        final, early = (progress, 1 - progress) if guidance.annealed else (1.0, 1.0)
        terms = [losses[part] * (1 if part == "correlation" else final) for part in self.parts]
        if guidance.auxiliary and early and encoding.early is not None:
            guesses = self.early(encoding.early.float())
            pairs = {
                "mean": (guesses[..., 0], mean),
                "volatility": (nn.functional.softplus(guesses[..., 1]), volatility),
            }
            terms += [early * rmse(*pairs[part], leaders[part]) for part in self.parts if part in pairs]
        return torch.stack(terms).sum()
