"""How a neural forecaster walks: when it trains, on what, and how it is saved and loaded."""

import copy
import dataclasses
import os
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from pydantic import ValidationError

from ...engine.errors import InputError, ModelError
from ...engine.history import History, Setup
from ...engine.options import explain, options
from ..text.base import Encoder
from ..text.encoders import make_encoder
from . import checkpoint
from .features import Scaler
from .graphs import links
from .inputs import Inputs, choose_inputs
from .memory import Memory
from .settings import RUN_OPTIONS, Arrays, NeuralSettings

if TYPE_CHECKING:
    from torch import Tensor

    from .batch import Batch
    from .model import Model
    from .panel import Raw

_LEAST_SAMPLES = 8
_NOT_SAVED = ("save_to", "load_from", "device")


@dataclass(frozen=True, eq=False)
class Trained:
    """An ensemble, with the memory and the text encoder that feed it. `day` is that of its last training."""

    models: Sequence["Model"]
    memory: Memory
    encoder: Encoder | None
    day: int | None


def require_torch(name: str) -> None:
    """Refuse to go on without the `neural` extra."""
    if not all(find_spec(package) for package in ("torch", "torch_geometric", "safetensors")):
        raise InputError(f'{name} needs the neural extra. Run `pip install ".[neural]"` in the riskwalk checkout.')


@options
class NeuralForecaster(NeuralSettings):
    """Trains at the first refit, and again at the first refit after each `retrain_every` days.

    Refits in between only take in new assets. A later training starts from the last weights and runs for
    `warm_epochs`, or starts afresh if that is 0. The networks run once a day, in `fit` or `update`.
    """

    @abstractmethod
    def label_days(self, horizon: int) -> int:
        """How many days after its origin a sample's label ends."""

    @abstractmethod
    def targets(self, history: History, scale: float) -> Arrays:
        """Arrays with a row for each row of `history`, for the loss. `labelled` marks the usable stocks."""

    def given(self, history: History) -> Arrays:
        """The part of the targets that is known at the origin, for its row alone."""
        return {}

    def start(self, setup: Setup) -> None:
        from_disk = self._read_saved()
        name = type(self).__name__
        self._setup = setup
        self._inputs = choose_inputs(name, self.reads, self.needs, self.news, self.graph, setup.inputs)
        self._trained: Trained | None = None
        self._outputs: list[dict[str, np.ndarray]] = []
        require_torch(name)
        from .runtime import Runtime

        self._runtime = Runtime.choose(self.device, self.precision, self.threads)
        encoder = self._new_encoder()
        if self.save_to is not None:
            _check_writable(self.save_to.expanduser())
        if from_disk is not None:
            self._trained = self._restored(from_disk, encoder)
        elif setup.window < (least := self._least_rows()):
            raise InputError(f"{name} needs a window of at least {least} days. Raise window, or lower lookback.")

    def fit(self, history: History) -> None:
        trained = self._trained
        if trained is not None and trained.day is None:
            trained = replace(trained, day=_day_of(trained.memory.through, history))
        for note in self._inputs.notes:
            history.journal.note(note)
        if trained is None or history.day - (trained.day or 0) >= (self.retrain_every or np.inf):
            trained, curves = self._train(history, trained)
        else:
            trained, curves = self._taking_in(history, trained), None
        self._outputs, self._trained = self._predict(history, trained), trained
        if trained.encoder is not None:
            history.journal.note(trained.encoder.describe())
        if curves is not None:
            history.journal.record("loss_curves", curves)
            self.report(history)
            if self.save_to is not None:
                try:
                    self.save(self.save_to)
                except OSError as error:
                    history.journal.failure("save", error)

    def update(self, history: History) -> None:
        self._outputs = self._predict(history, self.trained)

    @property
    def trained(self) -> Trained:
        """The ensemble as it stands."""
        trained = getattr(self, "_trained", None)
        if trained is None:
            raise InputError(f"{type(self).__name__} has not been trained. Pass the object to rw.walk first.")
        return trained

    def examine(self, history: History, look: Callable[[Any, "Batch"], "Tensor"]) -> list[np.ndarray]:
        """`look(network, batch)` for each network of the ensemble, on the origin's batch of one sample."""
        with self._runtime.session():
            batch = self._origin_batch(history, self.trained)
            return [look(model.network, batch).cpu().numpy() for model in self.trained.models]

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the trained model to `folder`, as safetensors and JSON."""
        trained = self.trained
        weights = [{name: v.cpu().numpy() for name, v in model.state_dict().items()} for model in trained.models]
        chosen = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        chosen = {name: value for name, value in chosen.items() if name not in _NOT_SAVED}
        saved = checkpoint.Checkpoint(type(self).__name__, chosen, trained.memory, weights)
        checkpoint.write(saved, Path(folder).expanduser())

    @classmethod
    def load(cls, folder: str | os.PathLike[str], **changes: Any) -> Self:
        """The model saved in `folder`, with the options that it had, apart from `changes`."""
        require_torch(cls.__name__)
        return cls(**{**cls._saved_in(Path(folder)).options, "load_from": folder, **changes})

    @classmethod
    def _saved_in(cls, folder: Path) -> checkpoint.Checkpoint:
        saved = checkpoint.read(folder.expanduser())
        if saved.model != cls.__name__:
            raise InputError(f"{folder} holds a {saved.model}, not a {cls.__name__}. Load it with that model.")
        chosen = {name: value for name, value in saved.options.items() if name not in _NOT_SAVED}
        try:
            cls(**chosen)
        except ValidationError as error:
            raise explain(error, f"The model in {folder}") from None
        return replace(saved, options=chosen)

    def _read_saved(self) -> checkpoint.Checkpoint | None:
        """Read `load_from`, and take over the options that define the saved model."""
        if self.load_from is None:
            return None
        require_torch(type(self).__name__)
        saved = self._saved_in(self.load_from)
        original = type(self)(**saved.options)
        for field in dataclasses.fields(self):
            own, theirs = getattr(self, field.name), getattr(original, field.name)
            if field.name not in RUN_OPTIONS and own != theirs:
                if own != field.default:
                    raise InputError(f"{self.load_from} was trained with {field.name}={theirs}. Leave that option out.")
                setattr(self, field.name, theirs)
        return saved

    def _restored(self, saved: checkpoint.Checkpoint, encoder: Encoder | None) -> Trained:
        import torch

        memory, where = saved.memory, f"The model in {self.load_from} was trained"
        if self.label_days(memory.horizon) != self.label_days(self._setup.horizon):
            raise InputError(f"{where} for horizon={memory.horizon}. Use that horizon, or train another.")
        wanted, found = _described(memory.inputs), _described(self._inputs)
        if wanted != found:
            raise InputError(f"{where} on {wanted}, but this market gives {found}. Load the same kinds of data.")
        if encoder is not None:
            if encoder.name != memory.encoder:
                raise InputError(f"{where} with the text encoder {memory.encoder}, not {encoder.name}.")
            encoder.load_state(dict(memory.text_state))
        with self._runtime.session():
            models = [self._new_model(memory) for _ in saved.weights]
            for model, weights in zip(models, saved.weights, strict=True):
                try:
                    model.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
                except RuntimeError:
                    raise InputError(
                        f"{where} with another architecture than this version's. Train it again."
                    ) from None
        return Trained(models, memory, encoder, None)

    def _new_encoder(self) -> Encoder | None:
        return make_encoder(self.encoder, self._setup.inputs) if self._inputs.news and self.embeds() else None

    def _new_model(self, memory: Memory, older: "Model | None" = None) -> "Model":
        model = self.assemble(memory.shape(self.lookback, self.width)).to(self._runtime.device).eval()
        model.mixed = self._runtime.bfloat16
        if older is not None:
            model.inherit(older)
        return model

    def _least_rows(self) -> int:
        return self.lookback + 2 * self.label_days(self._setup.horizon) + _LEAST_SAMPLES

    def _seed(self, history: History, member: int) -> int:
        entropy = (self._setup.seed if self.seed is None else self.seed, member, history.origin.toordinal())
        return int(np.random.SeedSequence(entropy).generate_state(1)[0])

    def _taking_in(self, history: History, trained: Trained) -> Trained:
        memory = trained.memory.knowing(history.assets)
        if memory.assets == trained.memory.assets:
            return trained
        with self._runtime.session(self._seed(history, 0)):
            return replace(trained, memory=memory, models=[self._new_model(memory, old) for old in trained.models])

    def _split(self, history: History, labelled: np.ndarray) -> tuple[range, range]:
        """The rows to train and to validate on. No training label reaches past the first validation origin."""
        gap = self.label_days(self._setup.horizon)
        usable = np.flatnonzero(labelled.any(axis=1))
        first = max(self.lookback - 1, usable[0]) if len(usable) else len(history)
        stop = len(history) - gap
        if self.needs & {"news", "tags"} and history.news is not None and len(history.news):
            first = max(first, min(history.news.day[0], stop - gap - _LEAST_SAMPLES))
        if stop - first - gap < _LEAST_SAMPLES:
            raise ModelError(f"{len(history)} days are too few to train on. Start later, or lower lookback.")
        held = int(np.ceil(self.validation * (stop - first - gap)))
        return range(first, stop - held - gap if held else stop), range(stop - held, stop)

    def _train(self, history: History, last: Trained | None) -> tuple[Trained, pd.DataFrame]:
        from .panel import Panel
        from .trainer import Bookmark, Schedule, runs, train

        scale = _typical_volatility(history.returns) if last is None else last.memory.scale
        targets = self.targets(history, scale)
        rows = self._split(history, targets["labelled"])
        news = history.news if self._inputs.news else None
        texts = 0 if news is None else int(np.searchsorted(news.day, rows[0].stop))
        if news is not None and not texts:
            history.journal.note("Went without news after some training, because there was none on its days.")
        # What was fitted on little text is not carried on once there is much more.
        if last is None or not self.warm_epochs or texts > 2 * last.memory.texts:
            last = None
            memory, encoder, raw = self._study(history, rows[0].stop, texts, scale)
        else:
            memory, encoder = replace(last.memory, through=history.origin), last.encoder
            raw = self._raw(history, 0, encoder, memory.fitted)
        memory = memory.knowing(history.assets, () if raw.links is None else raw.links.relation)
        epochs = self.epochs if last is None else min(self.epochs, self.warm_epochs)
        schedule = Schedule(epochs, self.learning_rate, self.weight_decay, self.patience, last is not None)
        with self._runtime.session():
            panel = Panel(history, raw, memory, targets, self.lookback, self._runtime.device, hide_news=not texts)
            training, validation = ([panel.batch(*run) for run in runs(part, self.batch_days)] for part in rows)
        models, curves = [], []
        for member in range(self.seeds):
            with self._runtime.session(self._seed(history, member), learning=True):
                models.append(self._new_model(memory, None if last is None else last.models[member]))
                bookmark = Bookmark(history.journal.stash, f"training-{member}", (history.day, repr(self)))
                curves.append(train(models[-1], training, validation, schedule, bookmark).assign(seed=member))
        return Trained(models, memory, encoder, history.day), pd.concat(curves, ignore_index=True)

    def _study(self, history: History, stop: int, texts: int, scale: float) -> tuple[Memory, Encoder | None, "Raw"]:
        """Fit the scalers and everything about text on the rows before `stop`, which have `texts` items."""
        encoder, fitted, news = self._new_encoder(), {}, history.news
        vectors = np.zeros((0, 0), np.float32)
        if self._inputs.news and news is not None:
            if encoder is not None:
                encoder.fit(news.text[:texts])
            vectors = _embedded(encoder, history, slice(0, texts))
            fitted = dict(self.prepare(news, slice(0, texts), vectors))
        raw = self._raw(history, 0, encoder, fitted)
        scalers = Scaler.of_features(raw.features[:stop]), Scaler.of_vectors(vectors)
        name, state = ("", {}) if encoder is None else (encoder.name, copy.deepcopy(encoder.state()))
        memory = Memory(self._inputs, self._setup.horizon, history.origin, scale, *scalers, texts, name, state, fitted)
        return memory, encoder, raw

    def _raw(self, history: History, first: int, encoder: Encoder | None, fitted: Arrays) -> "Raw":
        from .panel import Raw

        rows = slice(max(0, first - self.warm_up), None)
        features = self.features(history.returns[rows], {name: history.bars[name][rows] for name in self._inputs.bars})
        news, vectors, extras = history.news if self._inputs.news else None, None, {}
        if news is not None:
            items = slice(int(np.searchsorted(news.day, first)), len(news))
            vectors = _embedded(encoder, history, items)
            extras = dict(self.describe_news(news, items, vectors, fitted))
        graph = links(history, self._inputs.graphs, first, self.neighbours) if self._inputs.graphs else None
        return Raw(first, features[first - rows.start :], vectors, extras, graph)

    def _origin_batch(self, history: History, trained: Trained, hide_news: bool = False) -> "Batch":
        from .panel import Panel

        first, device = len(history) - self.lookback, self._runtime.device
        if first < 0:
            raise ModelError(f"The model reads {self.lookback} days, but there are only {len(history)}. Start later.")
        raw = self._raw(history, first, trained.encoder, trained.memory.fitted)
        if raw.vectors is not None and raw.vectors.shape[1] != (width := len(trained.memory.vectors.centre)):
            raise InputError(f"The model was trained on news vectors of width {width}, not {raw.vectors.shape[1]}.")
        given = {name: np.broadcast_to(v, (self.lookback, *v.shape)) for name, v in self.given(history).items()}
        panel = Panel(history, raw, trained.memory, given, self.lookback, device, hide_news)
        return panel.batch(len(history) - 1, len(history))

    def _predict(self, history: History, trained: Trained) -> list[dict[str, np.ndarray]]:
        with self._runtime.session():
            batch = self._origin_batch(history, trained, hide_news=not trained.memory.texts)
            outputs = [model.predict(batch) for model in trained.models]
            return [{name: values[0].double().cpu().numpy() for name, values in output.items()} for output in outputs]


def _embedded(encoder: Encoder | None, history: History, items: slice) -> np.ndarray:
    if encoder is None or history.news is None:
        return np.zeros((items.stop - items.start, 0), np.float32)
    return encoder.encode(history.news, items)


def _typical_volatility(returns: np.ndarray) -> float:
    """The median over stocks of the root mean square return."""
    squares = np.nansum(returns**2, axis=0) / np.maximum((~np.isnan(returns)).sum(axis=0), 1)
    return float(np.sqrt(np.median(squares[squares > 0]))) if squares.any() else 1.0


def _day_of(through: pd.Timestamp, history: History) -> int:
    """The day count at which a loaded model's training ended."""
    if history.origin < through:
        raise InputError(
            f"The loaded model was trained on data through {through:%Y-%m-%d}, so it has seen the future of "
            f"{history.origin:%Y-%m-%d}. Start on or after that date."
        )
    return history.day - int((history.dates > through).sum())


def _described(inputs: Inputs) -> str:
    return ", ".join(["returns", *inputs.bars, *["news"] * inputs.news, *(f"a {kind} graph" for kind in inputs.graphs)])


def _check_writable(folder: Path) -> None:
    nearest = next(place for place in (folder.absolute(), *folder.absolute().parents) if place.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"save_to={folder} cannot be written: {nearest} is not a writable folder. Choose another.")
