# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
from fields cimport *
from mileage.distance cimport legs
from mileage.distance cimport odometer_checks as checks

cpdef add_reading(COdometerState odometer, CReading reading, bint has_fix, bint gps_is_final, CEstimateRules rules, held)
@cython.locals(gps=CGpsTotals, is_watched=bint, since_last_rise_ms=Whole)
cpdef bint _fits(COdometerState odometer, CReading reading, double rise_mm, bint gps_is_final, held, CEstimateRules rules)
cpdef double _rise_mm(COdometerState odometer, CReading start, CReading end)
cpdef bint _gps_moved(COdometerState odometer, CReading reading)
cpdef _rise(COdometerState odometer, CReading reading, double rise_mm, bint has_fix, bint gps_is_final, CEstimateRules rules)
@cython.locals(step_start=CReading)
cpdef bint _is_explained(COdometerState odometer, CReading reading, double rise_mm, CEstimateRules rules)
