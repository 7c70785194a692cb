# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
from fields cimport *

cdef list _TWO_DIGITS

@cython.locals(time_s=Whole, up_to_the_minute=str, offset=str)
cpdef str to_the_second(zone, double time_ms)
cpdef exactly(zone, time_ms)
