"""The hidden layer of a support vector machine."""

from dataclasses import dataclass, field
from typing import Literal

from fuzzyctl.compiler.buffers import Buffer, load, size, store
from fuzzyctl.compiler.graph import Value, apply
from fuzzyctl.compiler.loops import repeat
from fuzzyctl.compiler.ops import exp
from fuzzyctl.errors import InputError, hint
from fuzzyctl.neural.network import Hidden
from fuzzyctl.neural.vectors import dot, tabulate

#: Each kernel, with scikit-learn's name for it.
KERNELS = {"gaussian": "rbf", "linear": "linear", "polynomial": "poly", "sigmoid": "sigmoid"}


@dataclass(frozen=True)
class Kernel(Hidden):
    """Parameters are the support vectors, (vectors, inputs). The features are the kernels, and 1.

    The kernels are exp(−γ |x − s|²), x·s, (γ x·s + constant)^degree and tanh(γ x·s + constant).
    """

    vectors: int
    kernel: str = "gaussian"
    gamma: float = 1.0
    degree: int = 3
    constant: float = 1.0
    kind: Literal["kernel"] = field(default="kernel", repr=False)

    def __post_init__(self) -> None:
        if self.kernel not in KERNELS:
            raise InputError(f"unknown kernel '{self.kernel}'; {hint(self.kernel, KERNELS)}")
        if self.vectors < 0:
            raise InputError(f"a machine cannot have {self.vectors} support vectors")

    def feature_count(self, inputs: int) -> int:
        return self.vectors + 1

    def parameter_count(self, inputs: int) -> int:
        return self.vectors * inputs

    def features(self, x: Buffer, parameters: Buffer, start: int) -> Buffer:
        values = tabulate(lambda j: self._at(x, parameters, start + j * size(x)), self.vectors, 1)
        return store(values, self.vectors, 1.0)

    def _at(self, x: Buffer, parameters: Buffer, at: Value) -> Value:
        def add_square(i: Value, total: Value) -> Value:
            return total + (load(x, i) - load(parameters, at + i)) ** 2

        if self.kernel == "gaussian":
            return exp(-self.gamma * repeat(add_square, size(x), 0.0))
        product = dot(x, parameters, at)
        if self.kernel == "linear":
            return product
        inner = self.gamma * product + self.constant
        return inner**self.degree if self.kernel == "polynomial" else apply("tanh", inner)
