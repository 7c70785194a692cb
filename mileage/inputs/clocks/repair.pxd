# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
from fields cimport *
from mileage.inputs.clocks.jumps cimport Jumps

cdef class _Clock:
    cdef public Jumps jumps
    cdef public object place, source, hours, open_hour, changes_ms, row, shift_ms

cdef class _Rows:
    cdef public list numbers, twice_ms, places, phones, times_ms, points

@cython.locals(clock=_Clock, previous_ms=Whole)
cpdef _watch_row(dict clocks, tuple row, _Rows batch)
