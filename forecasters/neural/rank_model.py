"""The heads of the ranker family, and its losses. `targets["outcome"]` is the return, scaled to about 1."""

from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from .batch import Batch
from .losses import masked_mean, rank_loss
from .model import Model, Network


class ReturnHead(nn.Linear):
    """Lin z, trained on the squared error plus `rank_weight` times the pairwise hinge."""

    def __init__(self, width: int, rank_weight: float = 0.0) -> None:
        super().__init__(width, 1)
        self.rank_weight = rank_weight

    def score(self, z: Tensor) -> Tensor:
        """The forecast return, S x N."""
        return self(z.float())[..., 0]

    def loss(self, z: Tensor, batch: Batch) -> Tensor:
        """MSE or RankLoss."""
        scores, outcome, labelled = self.score(z), batch.targets["outcome"], batch.targets["labelled"]
        if self.rank_weight:
            return rank_loss(scores, outcome, labelled, self.rank_weight)
        return masked_mean((scores - outcome) ** 2, labelled)


class DirectionHead(nn.Linear):
    """sigmoid Lin z, trained on the cross-entropy of a positive outcome."""

    def __init__(self, width: int) -> None:
        super().__init__(width, 1)

    def score(self, z: Tensor) -> Tensor:
        """The probability, S x N."""
        return self(z.float())[..., 0].sigmoid()

    def loss(self, z: Tensor, batch: Batch) -> Tensor:
        """The cross-entropy."""
        logits, up = self(z.float())[..., 0], (batch.targets["outcome"] > 0).float()
        return masked_mean(binary_cross_entropy_with_logits(logits, up, reduction="none"), batch.targets["labelled"])


class RankModel(Model):
    """A network under the head that `loss` names: "mse", "rank" or "direction"."""

    def __init__(self, network: Network, loss: str, rank_weight: float = 0.0) -> None:
        super().__init__(network)
        weight = rank_weight if loss == "rank" else 0.0
        self.head = DirectionHead(network.width) if loss == "direction" else ReturnHead(network.width, weight)

    def loss(self, batch: Batch, progress: float) -> Tensor:
        return self.head.loss(self.encode(batch), batch)

    def predict(self, batch: Batch) -> dict[str, Tensor]:
        return {"score": self.head.score(self.encode(batch))}
