# The C types of the module beside this file. See docs/internals.md, "Compiling".

from mileage.inputs.measures cimport Measure
from mileage.inputs.times cimport TimeReader

cdef class RowReader:
    cdef public object source, decimal, position_unit, tallies
    cdef public TimeReader times
    cdef public Measure speed, odometer
    cdef object _vehicle_name, _angle, _accuracy, _valid, _approximate
    cpdef read(self, values)
