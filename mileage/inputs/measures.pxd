# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport c_numbers as numbers
from fields cimport *

cdef class Tally:
    cdef public str what, example
    cdef public Whole unreadable

cdef class Measure(Tally):
    cdef double _size
    cdef dict _units
    cdef str _mark
    cdef public set units_in_cells
    cpdef read(self, value)
