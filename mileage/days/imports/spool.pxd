# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
from fields cimport *
from mileage.core cimport identity
from mileage.core cimport point as packing

cdef class Spool:
    cdef object _calendar, _disk
    cdef dict _buffer
    cdef list _ended
    cdef public Whole points
    @cython.locals(arrival=CPackedArrival, vehicle=str, point=CPoint, quarter=Whole)
    cpdef add(self, events)
