# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
from fields cimport *

cdef class Limit:
    cdef public object what
    cdef public Whole place, spare, per_point

cdef class Allowance:
    cdef public Whole points
    cdef Whole _spent[5]
    cpdef Whole spent(self, Limit limit)
    @cython.locals(spent=Whole)
    cpdef spend(self, Limit limit, Whole amount)
    cpdef refund(self, Limit limit, Whole amount)
    cdef _spend_on_row(self, cells, Whole width)
