"""`validation.test`: which of a file's rows are held out, decided before anything is learnt."""

from dataclasses import dataclass, replace

import numpy as np

from logitflow.columns.column import Frame, as_categories
from logitflow.data.readers.source import Source
from logitflow.data.recipe import Recipe
from logitflow.data.sample import Roles, Sample
from logitflow.errors import Refusal, within
from logitflow.numerics.arrays import Array
from logitflow.syntax.parser import parse


@dataclass(frozen=True)
class Split:
    condition: str
    truth: Array  # of each row: 1 for test, 0 for training, and -1 where it cannot be told
    design: Frame  # of all the rows, since each side is a subgroup of one survey

    @classmethod
    def of(cls, source: Source, recipe: Recipe, roles: Roles) -> "Split | None":
        if not (condition := recipe.test):
            return None
        recipe = replace(recipe, memory={})  # what the condition learns from all rows is forgotten
        names = list(filter(None, (roles.weights, roles.cluster, roles.strata)))
        with within("validation.test"):
            loaded = recipe.load(
                source,
                [*parse(condition).columns(), *names],
                roles.identifiers,
                roles.counted_by,
                training=True,
            )
            truth = loaded.truth(condition, {})
            if not (truth == 1).any():
                raise Refusal(f"no row meets '{condition}', so there would be no test rows.")
            if not (truth == 0).any():
                raise Refusal(f"no row fails '{condition}', so none would be left for training.")
        return cls(condition, truth, {name: loaded.frame[name] for name in names})

    def places(self, training: bool) -> Array:
        return np.flatnonzero(self.truth == (0 if training else 1))

    def steps(self, training: bool) -> list[dict]:
        """The start of that side's account. A row that cannot be placed is in neither."""
        own, rows = len(self.places(training)), len(self.truth)
        if not training:
            return [{"step": "read", "column": "", "rows": own}]
        left = int((self.truth != 1).sum())
        steps = [
            {"step": "read", "column": "", "rows": rows},
            {"step": "test", "column": "", "rows": left},
        ]
        if left > own:
            steps.append({"step": "missing", "column": self.condition, "rows": own})
        return steps


def shared_clusters(training: Sample, test: Sample) -> int:
    """How many clusters have rows on both sides. In two files, equal names may be chance."""
    if not (training.recipe.test and training.roles.cluster):
        return 0

    def clusters(sample: Sample) -> set[tuple[str, ...]]:
        columns = [as_categories(sample.frame[name]) for name in training.roles.identifiers]
        distinct = np.unique([each.codes for each in columns], axis=1)
        names = (np.array(each.levels)[at] for each, at in zip(columns, distinct, strict=True))
        return set(zip(*names, strict=True))

    return len(clusters(training) & clusters(test))
