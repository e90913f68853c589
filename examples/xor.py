"""XOR defeats one perceptron. Two layers of them, an MLP and an SVM each learn it."""

from pathlib import Path

import numpy as np

from fuzzyctl.learn import MLPClassifier, Perceptron, SupportVectorClassifier
from fuzzyctl.views.style import COLORS, panels, save_figure, styled

X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
XOR = np.array([0, 1, 1, 0])

# A perceptron needs a target of its own, so the hidden pair is taught AND and OR.
gates = [Perceptron().fit(X, target).model_ for target in ([0, 0, 0, 1], [0, 1, 1, 1])]
combine = Perceptron().fit(np.column_stack([gate.predict(X) for gate in gates]), XOR).model_

models = {
    "One perceptron": Perceptron().fit(X, XOR).model_,
    "Two layers of perceptrons": lambda a, b: combine(*[gate(a, b) for gate in gates]),
    "MLP": MLPClassifier(hidden=4).fit(X, XOR).model_,
    "SVM": SupportVectorClassifier(C=np.inf).fit(X, XOR).model_,
}
for name, model in models.items():
    print(f"{name}: {np.sum(model(*X.T) == XOR)} of 4 right")


@styled
def draw():
    figure, every = panels(len(models), columns=4, size=(2.6, 2.4), sharey=True)
    a, b = np.meshgrid(*[np.linspace(-0.3, 1.3, 300)] * 2)
    for axes, (name, model) in zip(every, models.items(), strict=True):
        axes.contourf(a, b, model(a, b), [-0.5, 0.5, 1.5], colors=COLORS[:2], alpha=0.25)
        axes.scatter(*X.T, s=70, color=[COLORS[label] for label in XOR])
        axes.set(title=name, xticks=[0, 1], yticks=[0, 1], aspect="equal")
    return figure


Path("out").mkdir(exist_ok=True)
save_figure(draw(), "out/xor.png")
