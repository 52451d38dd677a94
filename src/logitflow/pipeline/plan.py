"""A study as files and jobs: what goes where, and how large the jobs are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

from logitflow.catalogue import METHODS, MIXTURES, outcome_kind
from logitflow.config.loader import load_study
from logitflow.config.schema import Study, file_stem
from logitflow.errors import Refusal
from logitflow.pipeline import settings
from logitflow.results import registry
from logitflow.results.registry import Drawing, Facts
from logitflow.syntax.terms import parse_formula

DEFAULT_CONFIG = "config/config.yaml"
_UNPACKED = {".gz": 5, ".parquet": 3, ".xlsx": 10, ".ods": 20}  # size in memory over size on disk
_SHARD_MB = 3_000  # megabytes refitted, about a minute's work
_MOST_SHARDS = 100
_SHARDED = {"impute": "imputed", "cross_validate": "folds", "bootstrap": "replicates"}
_IMPUTING_COST = 50  # of one data set, in refits


class Sources(NamedTuple):
    """A study's config files, and the keys that replace theirs."""

    paths: Sequence[str | Path]
    overrides: Mapping[str, Any]

    @classmethod
    def of(cls, paths: Sequence[str | Path], overrides: Mapping[str, Any]) -> "Sources":
        """`--config file=PATH` names a config that, unlike `--configfile`, only we read."""
        overrides = dict(overrides)
        if "file" in overrides:
            paths = [*paths, str(overrides.pop("file"))]
        return cls(list(dict.fromkeys(paths)) or [DEFAULT_CONFIG], overrides)

    @classmethod
    def of_module(cls, config: Mapping[str, Any]) -> "Sources":
        """A whole study stands alone. Snakemake has read its model `null` as None."""
        if "file" in config or "data" not in config or not isinstance(config.get("models"), dict):
            return cls.of([], config)
        models = {"null" if name is None else name: each for name, each in config["models"].items()}
        return cls([], {**config, "models": models})


@dataclass(frozen=True)
class Plan:
    study: Study

    @classmethod
    def load(cls, configs: Sequence[str | Path], overrides: Mapping[str, Any]) -> "Plan":
        plan = cls(load_study(configs, overrides))
        for key, path in plan.inputs.items():
            if not Path(path).is_file():
                raise Refusal(f"{key}: there is no file '{path}' in {Path.cwd()}.")
        return plan

    def settings(
        self, stage: str, model: str | None = None, shard: str | None = None
    ) -> dict[str, Any]:
        values = settings.for_stage(self.study, stage, self.stems.get(model or ""))
        if shard is not None:
            values["shard"] = [int(shard), self.shard_count(_SHARDED[stage])]
        if stage == "draw":
            values["drawings"] = [[*drawing, suffix] for drawing, suffix, _ in self.drawings]
        if stage == "write_report":
            values["pictures"] = list(map(list, registry.drawings(self.facts)))
        return values

    @property
    def inputs(self) -> dict[str, str]:
        return settings.data_files(self.study)

    @cached_property
    def stems(self) -> dict[str, str]:
        """The fitted models' names, by the stem of their files."""
        return {file_stem(name): name for name in self.study.formulas}

    def path(self, name: str) -> str:
        return Path(self.study.results, name).as_posix()

    @property
    def summary(self) -> str:
        """The report in a few lines, for the terminal."""
        return self.path("work/summary.txt")

    @property
    def sample(self) -> str:
        return self.path("data/sample.parquet")

    @property
    def test_sample(self) -> str | list[str]:
        return self.path("data/test.parquet") if self.study.validation.test_key else []

    def model(self, stem: str) -> str:
        return self.path(f"models/{stem}.npz")

    @property
    def models(self) -> list[str]:
        return list(map(self.model, self.stems))

    def shard(self, kind: str, stem: str, index: int | str) -> str:
        return self.path(f"work/{kind}/{stem}.{index}.npz")

    def shards(self, kind: str) -> list[str]:
        count = self.shard_count(kind)
        return [self.shard(kind, stem, index) for stem in self.stems for index in range(count)]

    def imputed_shard(self, index: int | str) -> str:
        return self.path(f"work/imputed/{index}.npz")

    @property
    def imputed(self) -> list[str]:
        return list(map(self.imputed_shard, range(self.shard_count("imputed"))))

    def bundle(self, stage: str) -> str:
        return self.path(f"work/{stage}.json")

    @property
    def bundles(self) -> list[str]:
        return [self.bundle(job) for job in registry.BUNDLES if self.facts.runs(job)]

    def log(self, name: str) -> str:
        return self.path(f"logs/{name}.log")

    @cached_property
    def facts(self) -> Facts:
        return facts_of(self.study)

    def table_paths(self, job: str | None = None) -> dict[str, str]:
        return {name: self.path(f"tables/{name}.csv") for name in registry.tables(self.facts, job)}

    @property
    def tables(self) -> list[str]:
        return list(self.table_paths().values())

    @cached_property
    def drawings(self) -> list[tuple[Drawing, str, str]]:
        """Each figure in each format, with its path. The report needs a PNG in any case."""
        return [
            (drawing, suffix, self._figure_path(drawing, suffix))
            for drawing in registry.drawings(self.facts)
            for suffix in dict.fromkeys([*self.study.figures.formats, "png"])
        ]

    def _figure_path(self, drawing: Drawing, suffix: str) -> str:
        folder = "figures" if suffix in self.study.figures.formats else "work"
        model = f"_{file_stem(drawing.model)}" if drawing.model else ""
        return self.path(f"{folder}/{drawing.figure}{model}.{suffix}")

    @property
    def figures(self) -> list[str]:
        return [path for _, suffix, path in self.drawings if suffix in self.study.figures.formats]

    @property
    def pictures(self) -> list[str]:
        return [path for _, suffix, path in self.drawings if suffix == "png"]

    @property
    def report(self) -> str:
        return self.path("report.html")

    @property
    def manuscript(self) -> dict[str, str]:
        return {suffix: self.path(f"publication/models.{suffix}") for suffix in ("docx", "tex")}

    @property
    def calculator(self) -> list[str]:
        is_wanted = self.study.report.aim == "predict"
        return [self.path("publication/calculator.html")] if is_wanted else []

    @property
    def products(self) -> list[str]:
        """What the user gets."""
        kept = [self.sample, *self.models, *self.tables, *self.figures]
        return [*kept, self.report, *self.manuscript.values(), *self.calculator]

    @cached_property
    def megabytes(self) -> float:
        """About how large the largest input is in memory."""
        paths = map(Path, self.inputs.values())
        return (
            max(path.stat().st_size * _UNPACKED.get(path.suffix.lower(), 1) for path in paths) / 1e6
        )

    @property
    def threads(self) -> int:
        """Small jobs run side by side; a large one takes several cores."""
        return min(1 + int(self.megabytes / 500), 8)

    @property
    def reading_threads(self) -> int:
        """Nothing else can run until the data is read."""
        return min(1 + int(self.megabytes / 20), 8)

    @property
    def memory_mb(self) -> int:
        return ceil(1_000 + (5 + len(self.stems)) * max(self._datasets, 1) * self.megabytes)

    def minutes(self, passes: int) -> int:
        return 10 + ceil(passes * (self.megabytes + 1) / 2_000)

    def _refits(self, kind: str) -> int:
        validation = self.study.validation
        if kind == "imputed":
            return self._datasets
        if kind == "replicates":
            return self.study.inference.bootstrap
        if not self.facts.runs("cross_validate"):
            return 0
        return 10 if validation.fold_column else validation.folds * (validation.repeats or 1)

    @property
    def _datasets(self) -> int:
        return self.study.imputation.datasets if self.study.imputation else 0

    def _cost(self, kind: str) -> int:
        """In plain refits. After imputation, each fold and replicate imputes again."""
        each = _IMPUTING_COST * (1 if kind == "imputed" else self._datasets)
        return self._refits(kind) * max(each, 1)

    def shard_count(self, kind: str) -> int:
        refits = self._refits(kind)
        by_size = min(ceil(self._cost(kind) * max(self.megabytes, 1e-6) / _SHARD_MB), _MOST_SHARDS)
        if self._datasets and kind != "imputed":  # even a small study's are worth a second core
            by_size = max(by_size, 2)
        return min(self.study.shards or by_size, refits)

    def refits_per_shard(self, kind: str) -> int:
        return ceil(self._cost(kind) / max(self.shard_count(kind), 1))


def facts_of(study: Study) -> Facts:
    outcome = study.outcome
    formulas = {name: parse_formula(text) for name, text in study.formulas.items()}
    return Facts(
        outcome=outcome_kind(outcome.family, outcome.event, outcome.trials),
        models=tuple(name for name in formulas if formulas[name].predicts(_link(study, name))),
        without_terms=tuple(name for name in formulas if not formulas[name].terms),
        aim=study.report.aim,
        named_model=study.report.model,
        models_to_draw=tuple(study.figures.models),
        has_chosen=any(each.method in METHODS for each in study.models.values()),
        penalised=tuple(
            name
            for name, each in study.models.items()
            if each.method in MIXTURES and each.penalty != 0
        ),
        has_bootstrap=bool(study.inference.bootstrap),
        has_effects=bool(study.effects),
        has_doses=any(each.is_dose for each in study.effects),
        has_test_rows=bool(study.validation.test_key),
        has_subgroups=bool(study.validation.by or study.validation.fold_column),
        has_univariable=study.publication.univariable,
        imputes=bool(study.imputation),
        has_grid=bool(study.likelihood_grid),
        has_rows_to_score=bool(study.predict),
        has_variance_parameters=any(kind.variance_parameters for kind in study.kinds.values()),
        structures={name: formula.structure for name, formula in formulas.items()},
    )


def _link(study: Study, model: str) -> str:
    return study.models[model].link or study.kinds[model].links[0]
