"""The kinds of outcome. Each owns its coding, its folds' strata and its losses."""

from logitflow.outcomes.binary import Binary
from logitflow.outcomes.classes import Nominal, Ordered
from logitflow.outcomes.continuous import Continuous, Positive
from logitflow.outcomes.count import Count
from logitflow.outcomes.outcome import Outcome
from logitflow.outcomes.trials import Trials

KINDS: dict[str, type[Outcome]] = {
    "binary": Binary,
    "trials": Trials,
    "ordered": Ordered,
    "nominal": Nominal,
    "count": Count,
    "continuous": Continuous,
    "positive": Positive,
}
