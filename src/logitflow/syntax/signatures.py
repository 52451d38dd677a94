"""The functions that an expression may call, and their arguments as R names them."""

from logitflow.errors import Refusal, suggestion
from logitflow.syntax.tree import Call, Node

# None: any number of unnamed arguments. A trailing ? marks an optional argument.
SIGNATURES: dict[str, tuple[str, ...] | None] = {
    **dict.fromkeys(("c", "pmin", "pmax")),
    **dict.fromkeys(("log1p", "log2", "log10", "exp", "sqrt", "abs"), ("x",)),
    **dict.fromkeys(("I", "offset", "is.na", "as.numeric", "as.factor"), ("x",)),
    "log": ("x", "base?"),
    "ifelse": ("test", "yes", "no"),
    "factor": ("x", "levels?", "labels?"),
    "relevel": ("x", "ref"),
    "cut": ("x", "breaks", "labels?", "include.lowest?", "right?"),
    "scale": ("x", "center?", "scale?"),
    "poly": ("x", "degree?", "raw?"),
    "ns": ("x", "df?", "knots?", "Boundary.knots?"),
}
_INSTEAD = {
    "nrow": "For a parameter per row, use method: saturated.",
    "cbind": "Put the count of events on the left, and name the total in outcome.trials.",
}


def bind(call: Call) -> tuple[list[Node], dict[str, Node]]:
    """A call's arguments, as Python's positional and keyword arguments."""
    if call.function in _INSTEAD:
        raise Refusal(f"{call.function}() is not evaluated. {_INSTEAD[call.function]}")
    if call.function not in SIGNATURES:
        known = suggestion(call.function, SIGNATURES)
        raise Refusal(f"{call.function}() is not a function that logitflow evaluates. {known}")
    signature = SIGNATURES[call.function]
    unnamed = [value for key, value in call.arguments if key is None]
    named = {key: value for key, value in call.arguments if key is not None}
    if signature is None:
        if named or not unnamed:
            raise Refusal(f"in {call}, give {call.function}() one or more values without names.")
        return unnamed, {}
    parameters = [name.rstrip("?") for name in signature]
    named.update(zip([name for name in parameters if name not in named], unnamed, strict=False))
    required = {name for name in signature if not name.endswith("?")}
    if len(named) != len(call.arguments) or not required <= set(named) <= set(parameters):
        usage = ", ".join(f"[{name[:-1]}]" if name[-1] == "?" else name for name in signature)
        raise Refusal(f"{call} does not match {call.function}({usage}).")
    return [], {name.lower().replace(".", "_"): value for name, value in named.items()}
