"""What the workflow needs from the package. It never imports Snakemake itself."""

from pathlib import Path


def bundle() -> Path:
    """The folder with the Snakefile and the default study: in the wheel, or else the checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "bundle" if (package / "bundle").is_dir() else package.parents[1]
