"""Open a data file by its extension. Each reader's library is imported only if it is needed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from logitflow.data.readers.source import Options, Source
from logitflow.errors import Refusal


def open_source(path: str | Path, options: Options) -> Source:
    with _readable(path):
        source = _open(Path(path), options)

    guarded = _readable(path)  # as a decorator, it guards each later call
    as_typed = source.read_as_typed and guarded(source.read_as_typed)
    return replace(source, read=guarded(source.read), read_as_typed=as_typed)


def _open(path: Path, options: Options) -> Source:
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
        from logitflow.data.readers.sheets import open_sheet

        return open_sheet(path, options)
    if suffix in (".dta", ".sav", ".zsav"):
        from logitflow.data.readers.labelled import open_labelled

        return open_labelled(path, options)
    if suffix == ".parquet":
        from logitflow.data.readers.parquet import open_parquet

        return open_parquet(path, options)
    from logitflow.data.readers.text import open_text

    return open_text(path, options)


@contextmanager
def _readable(path: str | Path) -> Iterator[None]:
    """The readers' libraries share no error type, and any of theirs means an unreadable file."""
    try:
        yield
    except Refusal as refusal:
        raise Refusal(f"{path}: {refusal}") from None
    except MemoryError:
        raise Refusal(f"{path} does not fit in the memory that this job may use.") from None
    except Exception as error:
        raise Refusal(
            f"{path} cannot be read ({error}). Check that it is whole, that its extension "
            "tells its format, and data.encoding if it is text."
        ) from error
