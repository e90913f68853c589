import numpy as np

from fuzzyctl.learn import Perceptron
from fuzzyctl.views.learning import plot_fit


def test_classes_are_counted_by_what_they_are_and_what_was_predicted():
    X, y = np.array([[-2.0], [-1], [1], [2], [3], [4]]), np.array([*"aabbba"])
    held = np.arange(6) >= 4
    figure = plot_fit(Perceptron().fit(X[~held], y[~held]), X, y, held)
    counts = [[int(text.get_text()) for text in axes.texts] for axes in figure.axes[:2]]
    assert counts == [[2, 0, 0, 2], [0, 1, 0, 1]]
