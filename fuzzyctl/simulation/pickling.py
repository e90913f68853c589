"""Lets objects that hold users' functions go to other processes."""

import copy
import pickle
import sys
from typing import Any, Self


class PickledByValue:
    """`pickle` alone refuses lambdas, and no other process could import a plant's file."""

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle

        for name, module in list(sys.modules.items()):
            if name.startswith("plant_file_"):
                cloudpickle.register_pickle_by_value(module)
        return _unpickled, (type(self), cloudpickle.dumps(self.__getstate__()))

    # Copies within a process keep the very same functions.
    def __copy__(self) -> Self:
        return _with_state(type(self), self.__getstate__())

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return _with_state(type(self), copy.deepcopy(self.__getstate__(), memo))


def _with_state(kind: Any, state: Any) -> Any:
    made = kind.__new__(kind)
    vars(made).update(state)
    return made


def _unpickled(kind: Any, state: bytes) -> Any:
    return _with_state(kind, pickle.loads(state))
