# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
from fields cimport *
from mileage.distance cimport legs, rises

@cython.locals(reading=CReading, follows_on=bint)
cpdef add_reading(COdometerState odometer, CReading as_read, sight, bint is_final, Whole held_mm, CEstimateRules rules)
@cython.locals(start=CReading, gps_mm=Whole, explained_mm=double, beyond_mm=double)
cpdef bint _follows_on(COdometerState odometer, CReading reading, Whole held_mm, CEstimateRules rules)
@cython.locals(last=CReading, is_level=bint)
cpdef _accept(COdometerState odometer, CReading reading, bint is_final, CEstimateRules rules)
