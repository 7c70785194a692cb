# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
from fields cimport *
from mileage.distance cimport gps_state, legs, totals

@cython.locals(whole=CGpsTotals)
cpdef summarise(CGpsState gps, COdometerState odometer, Whole points, Whole measured, CEstimateRules rules)
