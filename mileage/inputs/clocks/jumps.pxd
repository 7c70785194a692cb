# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
from fields cimport *

cdef class Jumps:
    cdef public list found
    cdef public Whole rows, first_ms, rolled_before_ms
    cdef public CPoint last
    cdef list _head
    cdef CPoint _before_last
    cdef Whole _pace_ms, _steady_steps, _steady_from_ms
    @cython.locals(last=CPoint, step_ms=Whole)
    cpdef add(self, CPoint point)
