"""How an adapter is shaped and trained."""

from dataclasses import dataclass
from typing import Literal

RecipeName = Literal["default", "paper"]


@dataclass(frozen=True)
class Recipe:
    """`conditional` and `adaptive` are switched off only by the paper's ablations.

    Without the first, visible faces pass through the blocks too. Without the second as well, a
    block is plain instance normalisation with a learnt scale and shift (eq. 3).
    """

    name: RecipeName = "default"
    blocks: int | None = None
    steps: int | None = None
    conditional: bool = True
    adaptive: bool = True

    @property
    def block_count(self) -> int:
        """`blocks`, or else the recipe's usual number."""
        usual = 3 if self.name == "paper" else 4
        return usual if self.blocks is None else self.blocks

    @property
    def batch(self) -> int:
        """Target images in a step. The paper's 90 pairs are 45 genuine and 45 impostor ones."""
        return 45 if self.name == "paper" else 16

    def steps_for(self, images: int) -> int:
        """`steps`, or else the recipe's usual number for this many target images."""
        if self.steps:
            return self.steps
        if self.name == "paper":
            return 50 * -(-images // self.batch)
        return min(max(20 * images // self.batch, 160), 3000)
