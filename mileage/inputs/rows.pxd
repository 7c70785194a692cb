# The C types of the module beside this file. See docs/internals.md, "Compiling".

from mileage.core cimport point as points
from mileage.inputs cimport angles
from mileage.inputs.measures cimport Measure
from mileage.inputs.times cimport TimeReader

cdef class RowReader:
    cdef public object source, decimal, position_unit, tallies
    cdef public TimeReader times
    cdef public Measure speed, odometer
    cdef object _vehicle_name, _angle, _accuracy, _valid, _approximate
    cpdef read(self, values)
    cdef dict _identities
    cdef tuple _identity(self, name, phone_number)
    cdef bint _is_in_degrees
    cdef _degrees(self, value, str what)
