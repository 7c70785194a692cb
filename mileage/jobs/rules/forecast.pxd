# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
from fields cimport *
from mileage.core cimport geo

@cython.locals(left_m=double, arrivals=list)
cpdef dict forecasts(queue, seen, pace)
@cython.locals(share=double)
cpdef _way(pace, double length_m)
cpdef double _between(double low, double high, double share)
cpdef _not_before(eta, time_ms)
cpdef _after_driving(eta, way)
cpdef _after_calling_at(arrival, stop)
cpdef _ready_ms(progress)
