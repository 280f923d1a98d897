"""A stretch of history as tensors, from which batches are cut."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ...engine.history import History
from .batch import Batch, Edges, NewsBatch
from .features import calendar, trailing_mean
from .graphs import Links, group_codes
from .memory import Memory


@dataclass(frozen=True)
class Raw:
    """A model's inputs before scaling, for the rows of a History from `first` on and those rows' news."""

    first: int
    features: np.ndarray
    vectors: np.ndarray | None
    extras: Mapping[str, np.ndarray]
    links: Links | None


class Panel:
    """`raw`, scaled and on `device`. Rows are numbered as in `history`, and `targets` start at `raw.first`.

    With `hide_news` the batches have no items, for a network whose training had none.
    """

    def __init__(
        self,
        history: History,
        raw: Raw,
        memory: Memory,
        targets: Mapping[str, np.ndarray],
        lookback: int,
        device: torch.device,
        hide_news: bool = False,
    ) -> None:
        self._raw, self._lookback, self._device, self._hide_news = raw, lookback, device, hide_news
        returns = history.returns[raw.first :]
        alive = ~np.isnan(trailing_mean(history.returns[max(0, raw.first - lookback) :], lookback))
        self._daily = [
            self._tensor(values)
            for values in (
                memory.features.bounded(raw.features),
                np.nan_to_num(returns / memory.scale).clip(-20, 20),
                ~np.isnan(returns),
                alive[-len(returns) :],
                calendar(history.dates[raw.first :]),
            )
        ]
        self._stocks = self._tensor(pd.Index(memory.assets).get_indexer(history.assets))
        self._groups = self._tensor(group_codes(history))
        self._targets = {name: self._tensor(values) for name, values in targets.items()}
        self._news = None if raw.vectors is None else history.news
        if self._news is not None and raw.vectors is not None:
            self._first_item = len(self._news) - len(raw.vectors)
            own = slice(self._first_item, None)
            midnight = history.dates.normalize().to_numpy()[self._news.day[own]]
            self._hours = self._tensor((self._news.timestamp[own] - midnight) / np.timedelta64(1, "h"))
            self._vectors = self._tensor(memory.vectors(raw.vectors))
            self._extras = {name: self._tensor(values) for name, values in raw.extras.items()}
        if raw.links is not None:
            self._relation = pd.Index(memory.relations, dtype=object).get_indexer(raw.links.relation)

    def batch(self, first: int, stop: int) -> Batch:
        """The batch whose samples are the rows from `first` to before `stop`."""
        start, offset = first - self._lookback + 1, self._raw.first
        features, returns, quoted, alive, dates = (values[start - offset : stop - offset] for values in self._daily)
        return Batch(
            features,
            returns,
            quoted,
            alive,
            dates,
            self._stocks,
            self._groups,
            self._news_between(start, stop),
            self._edges_between(start, stop, alive),
            self._lookback,
            {name: values[first - offset : stop - offset] for name, values in self._targets.items()},
        )

    def _news_between(self, start: int, stop: int) -> NewsBatch | None:
        news = self._news
        if news is None:
            return None
        low, high = np.searchsorted(news.day, (start, start if self._hide_news else stop))
        tags = slice(*np.searchsorted(news.tag_item, (low, high)))
        own = slice(low - self._first_item, high - self._first_item)
        return NewsBatch(
            self._vectors[own],
            self._tensor(news.day[low:high] - start),
            self._hours[own],
            self._tensor(news.tag_item[tags] - low),
            self._tensor(news.tag_column[tags]),
            {name: values[own] for name, values in self._extras.items()},
            stop - start,
            len(self._stocks),
        )

    def _edges_between(self, start: int, stop: int, alive: Tensor) -> Edges | None:
        links = self._raw.links
        if links is None:
            return None
        # A relation that began after the last training has no weights yet.
        kept = (links.first < stop) & (links.stop > start) & (self._relation >= 0)
        fields = (links.source, links.target, self._relation, links.weight, links.graph, links.first, links.stop)
        source, target, relation, weight, graph, begins, ends = (self._tensor(values[kept]) for values in fields)
        rows = torch.arange(start, stop, device=self._device)[:, None]
        holds = (begins <= rows) & (rows < ends) & alive[:, source] & alive[:, target]
        return Edges(source, target, relation, weight, graph, holds, len(self._stocks))

    def _tensor(self, values: np.ndarray) -> Tensor:
        kind = {"f": np.float32, "b": np.bool_}.get(values.dtype.kind, np.int64)
        return torch.from_numpy(np.require(values, kind, ["C", "W"])).to(self._device)
