"""The ways to train: the default, the paper as written, its ablations, and the baselines."""

from dataclasses import dataclass, replace

from vedette_core.errors import VedetteError


@dataclass(frozen=True)
class Recipe:
    """Weights of zero switch a loss off. The defaults here are the default recipe."""

    name: str
    as_published: bool = False
    hidden: int = 32
    epochs: int = 21
    patience: int = 5
    batch: int = 64
    learning_rate: float = 4e-3
    adversary: float = 1.0
    selection: float = 1e-3  # The paper's gamma 1.
    commutation: float = 1e-4  # The paper's gamma 2.
    classifiers: float = 2.0  # The paper's gamma 3.
    alignment: float = 0.2
    joint: float = 3.0
    diagnosis: float = 1.0
    faulty_share: float = 0.25
    missing_share: float = 0.25
    # Windows with no class, which show the diagnosis what else a healthy signal may look like.
    unlabelled_share: float = 0.125
    balanced: bool = True
    # For this share of the epochs, 1-D generators learn both with and without their convolutions.
    trial_share: float = 1 / 3
    # The diagnoses are learnt later than the classes, so no epoch before this share is kept.
    settled_share: float = 0.6


_PAPER = Recipe(
    "paper",
    as_published=True,
    hidden=500,
    epochs=30,
    patience=8,
    batch=128,
    learning_rate=1e-3,
    classifiers=1,
    alignment=0,
    joint=0,
    diagnosis=0,
    faulty_share=0,
    unlabelled_share=0,
    balanced=False,
    trial_share=0,
    settled_share=0,
)
_CONCATENATION = Recipe(
    "concatenation-faults",
    adversary=0,
    selection=0,
    commutation=0,
    classifiers=0,
    alignment=0,
    diagnosis=0,
    unlabelled_share=0,
)

RECIPES = {
    recipe.name: recipe
    for recipe in (
        Recipe("default"),
        _PAPER,
        replace(_PAPER, name="paper-no-selection", selection=0),
        replace(_PAPER, name="paper-adversary-only", selection=0, commutation=0),
        replace(_PAPER, name="no-adversary", selection=0, commutation=0, adversary=0),
        _CONCATENATION,
        replace(_CONCATENATION, name="concatenation", faulty_share=0, missing_share=0),
    )
}


def find_recipe(name: str) -> Recipe:
    """The recipe of this name. A VedetteError lists the choices."""
    if name not in RECIPES:
        raise VedetteError(f"there is no recipe {name!r}; choose from {', '.join(RECIPES)}")
    return RECIPES[name]
