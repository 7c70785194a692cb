# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
from fields cimport *
from mileage.distance cimport rises, totals

cpdef double rise_mm(COdometerState odometer, CReading start, CReading end)
cpdef double slack_mm(COdometerState odometer)
@cython.locals(before=CGpsTotals, after=CGpsTotals, is_followed=bint)
cpdef end_step(COdometerState odometer, CReading end, CEstimateRules rules)
cpdef _kind_of_step(COdometerState odometer, double rise, CGpsTotals gps, CEstimateRules rules)
@cython.locals(gps=CGpsTotals)
cpdef end_leg(COdometerState odometer, CEstimateRules rules)
cpdef close(COdometerState odometer, CEstimateRules rules)
