"""Times adelie's tuned lasso on data.csv. It needs an older numpy, and so a Python of its own."""

import os
import time
from pathlib import Path

import adelie
import numpy as np

with Path("data.csv").open() as file:
    is_outcome = np.array(file.readline().strip().split(",")) == "y"
    data = np.loadtxt(file, delimiter=",")
x, y = data[:, ~is_outcome], data[:, is_outcome].ravel()
x, times = np.asfortranarray((x - x.mean(axis=0)) / x.std(axis=0)), []
for threads in (1, os.cpu_count(), 1):
    start = time.perf_counter()
    found = adelie.cv_grpnet(
        x,
        adelie.glm.binomial(y),
        n_folds=10,
        seed=1,
        min_ratio=1e-2 if len(x) < x.shape[1] else 1e-4,  # as glmnet's path, and ours
        n_threads=threads,
        progress_bar=False,
    )
    times.append(time.perf_counter() - start)
print(min(times), found.lmdas[found.best_idx])
