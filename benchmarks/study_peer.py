"""What a careful user would write with pandas and statsmodels: the same fits, folds and ROC.

Usage: python study_peer.py DATA.csv FORMULA...   Prints each model's deviance and mean fold AUC.
"""

import sys

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.model_selection import StratifiedKFold

data = pd.read_csv(sys.argv[1])
folds = list(StratifiedKFold(10, shuffle=True, random_state=1).split(data, data["y"]))
for formula in sys.argv[2:]:
    fit = smf.logit(formula, data).fit(disp=False)
    x, y = fit.model.exog, fit.model.endog
    roc_curve(y, fit.predict())
    aucs = [
        roc_auc_score(y[held], sm.Logit(y[rest], x[rest]).fit(disp=False).predict(x[held]))
        for rest, held in folds
    ]
    print(-2 * fit.llf, np.mean(aucs))
