"""The functions that an expression may call, and their arguments as R names them."""

from logitflow.errors import Refusal, suggestion
from logitflow.syntax.tree import Call, Node

ANY = "..."  # any number of unnamed arguments
# A trailing ? marks an optional argument, and a trailing = one that must also be named.
SIGNATURES: dict[str, tuple[str, ...]] = {
    "c": (ANY,),
    **dict.fromkeys(("pmin", "pmax"), (ANY, "na.rm=")),
    **dict.fromkeys(("log1p", "log2", "log10", "exp", "sqrt", "abs", "floor", "ceiling"), ("x",)),
    **dict.fromkeys(("I", "offset", "is.na", "as.numeric", "as.integer", "as.factor"), ("x",)),
    **dict.fromkeys(("mean", "median", "sd", "min", "max"), ("x", "na.rm=")),
    **dict.fromkeys(("year", "month"), ("x",)),
    "as.Date": ("x", "format?"),
    "quantile": ("x", "probs?", "na.rm="),
    "seq": ("from", "to", "by?", "length.out="),
    "log": ("x", "base?"),
    "round": ("x", "digits?"),
    "between": ("x", "left", "right"),
    "ifelse": ("test", "yes", "no"),
    "if_else": ("condition", "true", "false", "missing?"),
    "case_when": (ANY, ".default="),
    "na_if": ("x", "y"),
    "coalesce": (ANY,),
    "factor": ("x", "levels?", "labels?"),
    "relevel": ("x", "ref"),
    "interaction": (ANY, "sep=", "drop="),
    "cut": ("x", "breaks", "labels?", "include.lowest?", "right?"),
    "scale": ("x", "center?", "scale?"),
    "poly": ("x", "degree?", "raw?"),
    "ns": ("x", "df?", "knots?", "Boundary.knots?"),
    "bs": ("x", "df?", "knots?", "degree?", "Boundary.knots="),
    "rcs": ("x", "parms?"),
}
FACTOR_FUNCTIONS = ("factor", "as.factor", "relevel", "interaction")
SUMMARY_FUNCTIONS = ("mean", "median", "sd", "min", "max", "quantile")
_INSTEAD = {
    "nrow": "For a parameter per row, use method: saturated.",
    "cbind": "Put the count of events on the left, and name the total in outcome.trials.",
    "rowSums": "Add the columns, as in a + b.",
    "rowMeans": "Add the columns and divide, as in (a + b) / 2.",
    "difftime": "Subtract the dates, as in left - admitted, which gives days.",
    "pmean": "Add the columns and divide, as in (a + b) / 2.",
    "ln": "The natural logarithm is log().",
    "ceil": "Use ceiling().",
    "cluster": "Name the column in design.cluster.",
    **dict.fromkeys(("s", "lo", "pspline"), "For a curve, use ns(x, 3) or rcs(x, 4)."),
    **dict.fromkeys(("C", "as.character", "as_factor"), "For categories, use factor()."),
}
_PYTHON_NAMES = {"from": "start", ".default": "default"}


def check_function(name: str) -> None:
    if name in _INSTEAD:
        raise Refusal(f"{name}() is not evaluated. {_INSTEAD[name]}")
    if name not in (functions := sorted([*SIGNATURES, "strata"], key=str.casefold)):
        # R's names lie close together: sort is no slip for sqrt.
        known = suggestion(name, functions, likeness=0.82, most=len(functions))
        raise Refusal(f"{name}() is not a function that logitflow evaluates. {known}")


def bind(call: Call) -> tuple[list[Node], dict[str, Node]]:
    """A call's arguments, as Python's positional and keyword arguments."""
    if call.function == "strata":  # which the term algebra takes out
        return list(call.children), {}
    signature = SIGNATURES[call.function]
    unnamed = [value for key, value in call.arguments if key is None]
    named = {key: value for key, value in call.arguments if key is not None}
    if ANY not in signature:
        free = [each.rstrip("?") for each in signature if not each.endswith("=")]
        named.update(zip([name for name in free if name not in named], unnamed, strict=False))
        unnamed = []
    given = {*named, ANY} if unnamed else set(named)
    required = {each for each in signature if each[-1] not in "?="}
    allowed = {each.rstrip("?=") for each in signature}
    if len(named) + len(unnamed) != len(call.arguments) or not required <= given <= allowed:
        raise _mismatch(call)
    return unnamed, {
        _PYTHON_NAMES.get(name, name.lower().replace(".", "_")): value
        for name, value in named.items()
    }


def _mismatch(call: Call) -> Refusal:
    name = call.function
    usage = (f"[{each.rstrip('?')}]" if each[-1] in "?=" else each for each in SIGNATURES[name])
    hint = f" To compare within each row, use p{name}()." if name in ("min", "max") else ""
    return Refusal(f"{call} does not match {name}({', '.join(usage)}).{hint}")
