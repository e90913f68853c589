import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model, preprocessing, svm
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

import fuzzyctl as fz
from fuzzyctl.learn import Adaline

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X = pd.DataFrame(np.random.default_rng(0).normal(2, [1, 3], (80, 2)), columns=["speed", "load"])
Y = 5 + np.sin(X["speed"]) + 0.1 * X["load"]
SCALER = preprocessing.StandardScaler


@pytest.mark.parametrize(
    ("estimator", "target"),
    [
        *[(svm.SVR(kernel=name, coef0=0.5), Y) for name in ("rbf", "linear", "poly", "sigmoid")],
        (svm.SVR(epsilon=100), Y),
        *[
            (MLPRegressor(hidden_layer_sizes=(10, 3), activation=name, max_iter=5), X)
            for name in ("relu", "tanh", "logistic", "identity")
        ],
        (linear_model.Ridge(fit_intercept=False), X),
        (make_pipeline(SCALER(), svm.NuSVR()), Y),
        (make_pipeline(SCALER(with_std=False), preprocessing.MinMaxScaler(), svm.SVR()), Y),
        (make_pipeline(preprocessing.RobustScaler(), linear_model.Lasso(0.01)), Y),
        (make_pipeline(preprocessing.MaxAbsScaler(), Adaline()), Y),
        (TransformedTargetRegressor(make_pipeline(SCALER(), svm.SVR()), transformer=SCALER()), Y),
        (GridSearchCV(svm.SVR(), {"C": [1, 2]}, cv=2), Y),
        (svm.SVC(), np.where(Y > 5.5, 7, -2)),
        (linear_model.LogisticRegression(), Y.round()),
        (MLPClassifier(hidden_layer_sizes=5, max_iter=5), Y.round()),
    ],
)
def test_a_converted_estimator_predicts_the_same(estimator, target):
    model = fz.load(estimator.fit(X, target))
    assert model.inputs == ("speed", "load")
    np.testing.assert_allclose(model.predict(X + 0.3), estimator.predict(X + 0.3), atol=1e-9)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (DecisionTreeRegressor(), "only SVMs, MLPs and linear models"),
        (linear_model.PoissonRegressor(), "not those of its weights"),
        (make_pipeline(preprocessing.PolynomialFeatures(), svm.SVR()), "PolynomialFeatures"),
        (make_pipeline(preprocessing.MinMaxScaler(clip=True), svm.SVR()), "do not clip"),
        (svm.SVC(), "at most two classes"),
    ],
)
def test_what_cannot_convert_is_refused(estimator, message):
    with pytest.raises(fz.FuzzyctlError, match="not fitted"):
        fz.load(estimator)
    with pytest.raises(fz.FuzzyctlError, match=message):
        fz.load(estimator.fit(X, Y.round()))
