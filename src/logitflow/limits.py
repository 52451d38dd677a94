"""Sizes past which input is refused before memory is spent on it. See docs/your-own-data.md."""

PARAMETERS = 5_000
CLASSES = 50  # of an ordered or nominal outcome
MATCHED_SET = 5_000_000  # its people times its cases, or its controls if they are fewer
RANDOM_EFFECTS = 12  # intercepts and slopes of one mixed model
CROSSED_CELLS = 100_000_000  # the groups of its largest grouping, times those that cross them
EXPRESSION_DEPTH = 50
EXPRESSION_LENGTH = 100_000
DEGREE = 50  # of poly() and the splines
SKIPPED_ROWS = 50
SHEET_CELLS = 30_000_000  # in the rectangle that holds all of a sheet's values
EXPANSION = 100  # times its size, that a compressed file may grow to
ANY_EXPANSION = 200_000_000  # bytes, that even the smallest may
GRID_POINTS = 2_000  # per axis
REPLICATES = 100_000
FOLDS = 1_000
SUBGROUPS = 200  # of one column
REPEATS = 100
DATASETS = 1_000  # imputed
MODELS = 50
DPI = 1_200
FIGURE_PIXELS = 80_000_000  # a larger figure gets a lower resolution
CONFIG_BYTES = 1_000_000  # this and the next, with YAML's aliases written out
CONFIG_VALUES = 50_000
EFFECT_VALUES = 50  # in one question
