# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
from fields cimport *
from mileage.inputs.clocks.jumps cimport Jumps

cdef class _Clock:
    cdef public Jumps jumps
    cdef public object hours, open_hour, changes_ms, row, shift_ms

@cython.locals(clock=_Clock, previous_ms=Whole)
cpdef _watch_row(dict clocks, tuple row)
