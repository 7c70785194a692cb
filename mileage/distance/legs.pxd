# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
from fields cimport *
from mileage.distance cimport odometer_checks as checks
from mileage.distance cimport totals

cpdef close(COdometerState odometer, CEstimateRules rules)
@cython.locals(gps=CGpsTotals)
cpdef end_step(COdometerState odometer, CReading end, CEstimateRules rules)
@cython.locals(gps=CGpsTotals)
cpdef _end_leg(COdometerState odometer, CEstimateRules rules)
cpdef pay(COdometerState odometer, CReading end, odometer_mm, flag)
