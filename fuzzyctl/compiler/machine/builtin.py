"""A program as a built-in function of Python, which takes a tenth of the time of a ctypes call."""

import ctypes
import struct
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from fuzzyctl.compiler.machine import native
from fuzzyctl.compiler.machine.jobs import ReusableJob, address
from fuzzyctl.compiler.program import Program

_FASTCALL_WITH_KEYWORDS = 0x80 | 0x02
_NAME = ctypes.c_char_p(b"__call__")
# A view of the C API of our own, so that the prototypes of other libraries stay as they are.
_new_function = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_char_p, ctypes.py_object, ctypes.c_void_p
)(("PyCFunction_NewEx", ctypes.pythonapi))

_NUMBERS = (float, int, np.float64, np.float32, np.int64)

# `self` is a tuple whose first item holds the words of %plan. The GIL guards the shared arrays.
_ASSEMBLY = """
%plan = type {{ ptr, ptr, ptr, ptr, ptr, i64, i64, ptr, ptr }}

define ptr @main(ptr %self, ptr %args, i64 %count, ptr %keywords) {{
entry:
  %bytes = call ptr @PyTuple_GetItem(ptr %self, i64 0)
  %words = call ptr @PyBytes_AsString(ptr %bytes)
  %plan = load %plan, ptr %words, align 1
  %kernel = extractvalue %plan %plan, 0
  %job = extractvalue %plan %plan, 1
  %scratch = extractvalue %plan %plan, 2
  %inputs = extractvalue %plan %plan, 3
  %outputs = extractvalue %plan %plan, 4
  %input_count = extractvalue %plan %plan, 5
  %output_count = extractvalue %plan %plan, 6
  %otherwise = extractvalue %plan %plan, 7
  %places = extractvalue %plan %plan, 8
  %positional = icmp eq ptr %keywords, null
  br i1 %positional, label %counted, label %count_names
count_names:
  %names = call i64 @PyTuple_Size(ptr %keywords)
  %with_names = add i64 %count, %names
  br label %counted
counted:
  %given = phi i64 [%count, %entry], [%with_names, %count_names]
  %complete = icmp eq i64 %given, %input_count
  br i1 %complete, label %next_input, label %decline
next_input:
  %i = phi i64 [0, %counted], [%next_i, %keep]
  %all_read = icmp eq i64 %i, %given
  br i1 %all_read, label %compute, label %locate
locate:
  %name_number = sub i64 %i, %count
  %unnamed = icmp slt i64 %name_number, 0
  br i1 %unnamed, label %check, label %look_up
look_up:
  %name = call ptr @PyTuple_GetItem(ptr %keywords, i64 %name_number)
  %found = call ptr @PyDict_GetItem(ptr %places, ptr %name)
  %unknown = icmp eq ptr %found, null
  br i1 %unknown, label %decline, label %known
known:
  %named_place = call i64 @PyLong_AsLongLong(ptr %found)
  %given_twice = icmp slt i64 %named_place, %count
  br i1 %given_twice, label %decline, label %check
check:
  %place = phi i64 [%i, %locate], [%named_place, %known]
  %arg_at = getelementptr ptr, ptr %args, i64 %i
  %arg = load ptr, ptr %arg_at
  %type_at = getelementptr i8, ptr %arg, i64 {type_offset}
  %type = load i64, ptr %type_at
  switch i64 %type, label %decline [{numbers}]
read:
  %x = call double @PyFloat_AsDouble(ptr %arg)
  %error = call ptr @PyErr_Occurred()
  %fits = icmp eq ptr %error, null
  br i1 %fits, label %keep, label %too_large
too_large:
  call void @PyErr_Clear()
  br label %decline
keep:
  %x_at = getelementptr double, ptr %inputs, i64 %place
  store double %x, ptr %x_at
  %next_i = add i64 %i, 1
  br label %next_input
compute:
  %fault = call i64 %kernel(ptr %job, i64 0, i64 1, ptr %scratch, ptr null)
  %sound = icmp slt i64 %fault, 0
  br i1 %sound, label %answer, label %decline
answer:
  %single = icmp eq i64 %output_count, 1
  br i1 %single, label %one, label %several
one:
  %y = load double, ptr %outputs
  %result = call ptr @PyFloat_FromDouble(double %y)
  ret ptr %result
several:
  ; A new tuple can start the collector, and so let in another call: take the values first.
  %kept = alloca double, i64 %output_count
  %size = mul i64 %output_count, 8
  call void @llvm.memcpy.p0.p0.i64(ptr %kept, ptr %outputs, i64 %size, i1 0)
  %tuple = call ptr @PyTuple_New(i64 %output_count)
  %missing = icmp eq ptr %tuple, null
  br i1 %missing, label %done, label %next_output
next_output:
  %j = phi i64 [0, %several], [%next_j, %next_output]
  %value_at = getelementptr double, ptr %kept, i64 %j
  %value = load double, ptr %value_at
  %item = call ptr @PyFloat_FromDouble(double %value)
  call i32 @PyTuple_SetItem(ptr %tuple, i64 %j, ptr %item)
  %next_j = add i64 %j, 1
  %full = icmp eq i64 %next_j, %output_count
  br i1 %full, label %done, label %next_output
done:
  ret ptr %tuple
decline:
  %declined = call ptr @PyObject_Vectorcall(ptr %otherwise, ptr %args, i64 %count, ptr %keywords)
  ret ptr %declined
}}

declare ptr @PyTuple_GetItem(ptr, i64)
declare i64 @PyTuple_Size(ptr)
declare ptr @PyBytes_AsString(ptr)
declare ptr @PyDict_GetItem(ptr, ptr)
declare i64 @PyLong_AsLongLong(ptr)
declare ptr @PyErr_Occurred()
declare void @PyErr_Clear()
declare double @PyFloat_AsDouble(ptr)
declare ptr @PyFloat_FromDouble(double)
declare ptr @PyTuple_New(i64)
declare i32 @PyTuple_SetItem(ptr, i64, ptr)
declare ptr @PyObject_Vectorcall(ptr, ptr, i64, ptr)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
"""


@cache
def _entry() -> tuple[native.Code, bytes]:
    """The code that all built-ins share, and the `PyMethodDef` that describes it."""
    numbers = " ".join(f"i64 {id(kind)}, label %read" for kind in _NUMBERS)
    assembly = _ASSEMBLY.format(type_offset=object.__basicsize__ - 8, numbers=numbers)
    code = native.Code(assembly, native.host())
    name = ctypes.cast(_NAME, ctypes.c_void_p).value
    return code, struct.pack("PPiP", name, code.address, _FASTCALL_WITH_KEYWORDS, 0)


def as_builtin(
    program: Program,
    names: Sequence[str],
    otherwise: Callable[..., Any],
    buffers: Sequence[np.ndarray] = (),
) -> Callable[..., Any]:
    """Runs one row of numbers, by position or name. Other calls, and faults, go to `otherwise`."""
    places = {name: position for position, name in enumerate(names)}
    job = ReusableJob(program.plan.kernel(1), 1, program.pool, buffers)
    plan = struct.pack(
        "PPPPPqqPP",
        *(job.kernel.code.address, job.words_at, job.scratch_at),
        *(address(job.columns), address(job.results), len(job.columns), len(job.results)),
        *(id(otherwise), id(places)),
    )
    entry = _entry()
    kept_alive = (entry, _NAME, job, otherwise, places)
    return _new_function(entry[1], (plan, *kept_alive), None)
