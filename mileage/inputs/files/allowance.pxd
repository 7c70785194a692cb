# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
from fields cimport *

cdef class Limit:
    cdef public object what
    cdef public Whole spare, per_point

cdef class Allowance:
    cdef public Whole points
    cdef public dict spent
    @cython.locals(spent=Whole)
    cpdef spend(self, Limit limit, Whole amount)
