"""A job reruns when any code that it imports changes."""

import ast

import pytest
from support import ROOT

from logitflow.pipeline.settings import _ANALYSIS, _CODE

PACKAGE = ROOT / "src/logitflow"
PLUMBING = (PACKAGE / "__init__.py", PACKAGE / "pipeline/job.py")


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("logitflow"):
            module = PACKAGE.joinpath(*node.module.split(".")[1:])
            files = [module.with_suffix(".py"), module / "__init__.py"]
            files += [module / f"{each.name}.py" for each in node.names]
            yield from (each for each in files if each.is_file() and each not in PLUMBING)


@pytest.mark.parametrize(
    "script", sorted((ROOT / "workflow/scripts").glob("*.py")), ids=lambda path: path.stem
)
def test_a_job_is_fingerprinted_by_all_that_it_imports(script):
    found, waiting = set(), [script]
    while waiting:
        new = set(imported_by(waiting.pop())) - found
        found |= new
        waiting += new
    covered = [PACKAGE / part for part in _CODE.get(script.stem, _ANALYSIS)]
    assert found and not [path for path in found if not any(map(path.is_relative_to, covered))]
