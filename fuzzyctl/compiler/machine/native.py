"""LLVM's assembly text to machine code for this processor."""

import ctypes
import weakref
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import llvmlite.binding as llvm

# Past this many instructions, optimising takes seconds and gains little.
_OPTIMISED_LINES = 20_000

#: How machine code calls Python. `callbacks.answer` says what the values are.
DISPATCH = ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_double))


@dataclass(frozen=True, eq=False)
class Target:
    triple: str
    cpu: str
    features: str

    def has(self, feature: str) -> bool:
        return f"+{feature}" in self.features.split(",")

    @property
    def fuses(self) -> bool:
        """Whether a multiplication and an addition can be one instruction."""
        return self.has("fma") or self.triple.startswith(("aarch64", "arm64"))

    @cached_property
    def lanes(self) -> int:
        """Rows at a time: two registers' worth, so that one works while the other waits."""
        return 16 if self.has("avx512f") else 8 if self.has("avx") else 4

    def machine(self, optimise: bool = True) -> Any:
        target = llvm.Target.from_triple(self.triple)
        return target.create_target_machine(self.cpu, self.features, opt=2 * optimise, jit=True)


@cache
def host() -> Target:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = llvm.get_host_cpu_features().flatten()
    return Target(llvm.get_process_triple(), llvm.get_host_cpu_name(), features)


class Code:
    """A compiled module's function `main`. Its address is valid while this object lives."""

    def __init__(self, assembly: str, target: Target) -> None:
        # A context of its own, since a context never frees the constants that it has seen.
        context = llvm.create_context()
        module = llvm.parse_assembly(assembly, context)
        module.triple = target.triple
        machine = target.machine(optimise=assembly.count("\n") < _OPTIMISED_LINES)
        engine = llvm.create_mcjit_compiler(module, machine)
        engine.finalize_object()
        self.address: int = engine.get_function_address("main")
        weakref.finalize(self, _release, engine, context).atexit = False


def _release(engine: Any, context: Any) -> None:
    """In this order, which the garbage collector would not keep."""
    engine.close()
    context.close()
