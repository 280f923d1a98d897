"""Altering what comes after a day changes nothing up to it, for every registered forecaster."""

import gc
import importlib.util
import types

import numpy as np
import pandas as pd
import pytest
from markets import ragged_prices

import riskwalk as rw
from riskwalk import registry

DAYS, CUT, HORIZON = 150, 122, 5
WORDS = np.array(["profit", "loss", "merger", "strike", "recall", "growth", "fraud", "$A01", "$A03", "$A04"])
QUICK = {"epochs": 1, "warm_epochs": 1, "encoder": "hashing", "lookback": 5, "width": 8, "retrain_every": 21}


def tables(seed):
    """Bars, news and dated edges. The news includes an item at each close and one a second after it."""
    rng, prices = np.random.default_rng(seed), ragged_prices(DAYS, seed=seed)
    bars = prices.rename_axis(columns="ticker").stack().dropna().rename("close").reset_index()
    wiggle = rng.uniform(0.002, 0.02, (3, len(bars)))
    bars = bars.assign(open=bars["close"] * (1 + wiggle[0] / 20), volume=rng.integers(100, 900, len(bars)))
    bars = bars.assign(high=bars["close"] * (1 + wiggle[1]), low=bars["close"] * (1 - wiggle[2]))
    times = [day + pd.Timedelta(time) for day in prices.index for time in ("10:00:00", "16:00:00", "16:00:01")]
    news = pd.DataFrame(
        {
            "timestamp": pd.DatetimeIndex(times).tz_localize("America/New_York"),
            "text": [" ".join(rng.choice(WORDS, 4)) + f" story{seed}" for _ in times],
            "ticker": rng.choice([*prices.columns, None], len(times)),
        }
    )
    ends = rng.permuted(np.tile(prices.columns.to_numpy(object), (40, 1)), axis=1)
    starts = prices.index[rng.integers(0, DAYS, 40)]
    edges = pd.DataFrame({"source": ends[:, 0], "target": ends[:, 1], "relation": rng.choice(["x", f"y{seed}"], 40)})
    return bars, news, edges.assign(start=starts, end=starts + pd.Timedelta(days=60))


@pytest.fixture(scope="module")
def twins():
    """Two markets that are the same up to the close of `cut` and share nothing after it."""
    (bars, news, edges), (other_bars, other_news, other_edges) = tables(0), tables(1)
    cut = bars["date"].sort_values().unique()[CUT]
    close = (cut + pd.Timedelta("16:00:00")).tz_localize("America/New_York")
    groups = pd.DataFrame({"ticker": [f"A0{at}" for at in range(6)], "industry": list("aabbcc")})
    begun = edges[edges["start"] <= cut]
    begun = begun.assign(end=begun["end"].where(begun["end"] <= cut, cut + pd.Timedelta(days=1)))
    altered = (
        pd.concat([bars[bars["date"] <= cut], other_bars[other_bars["date"] > cut]]),
        pd.concat([news[news["timestamp"] <= close], other_news[other_news["timestamp"] > close]]),
        pd.concat([begun, other_edges[other_edges["start"] > cut]]),
    )
    return cut, rw.load_market(bars, news, edges, groups), rw.load_market(*altered, groups)


def quick(name):
    defaults = registry.option_defaults(registry.forecasters.load(name))
    if "epochs" not in defaults:
        return name
    if importlib.util.find_spec("torch") is None:
        pytest.skip("needs the neural extra")
    return name + ":" + ",".join(f"{key}={value}" for key, value in QUICK.items())


def known_by(run, cut, dates):
    last_finished = dates[dates.get_loc(cut) - HORIZON]
    parts = [
        run.daily[run.daily["date"] <= cut],
        run.weights[run.weights["date"] <= cut],
        run.failures[run.failures["date"] <= cut],
        run.risk[run.risk["origin"] <= cut].drop(columns=["pnl", "breach"]),
        run.risk[run.risk["origin"] <= last_finished],
        run.scores[run.scores["origin"] <= last_finished],
        *(table[table["origin"] <= cut] for table in run.details.values()),
    ]
    return [part.reset_index(drop=True) for part in parts]


@pytest.mark.parametrize("name", registry.forecasters.built_in)
def test_altering_the_future_changes_nothing_up_to_it(name, twins):
    cut, *markets = twins
    # A network's correction to blend may be gated to zero, which would hide a leak in the network.
    model = quick(name) + (
        ",prior=none" if "prior" in registry.option_defaults(registry.forecasters.load(name)) else ""
    )
    settings = {"horizon": HORIZON, "window": 80, "rebalance_every": 1, "min_history": 30, "var_methods": "all"}
    runs = [rw.backtest(market, model, paths=100, **settings) for market in markets]
    assert not runs[0].failures["kind"].isin(["fit", "update", "forecast", "simulate"]).any()
    assert len(runs[0].scores) == DAYS - 79 - HORIZON
    for first, second in zip(*(known_by(run, cut, markets[0].dates) for run in runs), strict=True):
        pd.testing.assert_frame_equal(first, second, check_exact=True)
    assert not runs[0].risk["var"].equals(runs[1].risk["var"])


def test_a_correction_to_blend_does_not_see_the_future(twins):
    cut, *markets = twins
    walks = [list(rw.walk(market, quick("glam"), HORIZON, 80, end=cut, min_history=30)) for market in markets]
    for first, second in zip(*walks, strict=True):
        assert np.array_equal(first.covariance(), second.covariance())
    assert walks[0][-1].origin == cut


def arrays_within_reach(root):
    seen, waiting = set(), [root]
    while waiting:
        thing = waiting.pop()
        if id(thing) in seen or isinstance(thing, type | types.ModuleType | types.FunctionType):
            continue
        seen.add(id(thing))
        if isinstance(thing, np.ndarray):
            yield thing
            waiting.append(thing.base)
        waiting.extend(gc.get_referents(thing))


def test_the_future_is_absent_from_a_history_not_only_hidden(twins):
    cut, market, _ = twins
    found = {}

    class Snoop(rw.Forecaster):
        def forecast(self, history, horizon):
            if history.origin == cut:
                assert len(history.news)
                found["arrays"] = [array.copy() for array in arrays_within_reach(history)]
                found["writeable"] = history.returns.flags.writeable
            return rw.Forecast(0, np.eye(len(history.assets)))

    list(rw.walk(market, Snoop(), window=80, min_history=30))
    numbers = np.concatenate([array.ravel() for array in found["arrays"] if array.dtype == float])
    texts = {id(text) for array in found["arrays"] if array.dtype == object for text in array.ravel()}
    times = np.concatenate([array.ravel() for array in found["arrays"] if array.dtype.kind == "M"])
    later = market.dates > cut
    assert np.isin(market.returns.loc[cut].dropna(), numbers).all()
    assert not np.isin(market.values[later], numbers).any()
    assert not np.isin(market.bars["high"][later], numbers).any()
    past = market.news.day < later.argmax()
    assert not texts & (set(map(id, market.news.text[~past])) - set(map(id, market.news.text[past])))
    assert np.nanmax(times) < cut + pd.Timedelta(days=1)
    assert not found["writeable"]
