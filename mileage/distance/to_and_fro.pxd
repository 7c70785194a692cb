# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
from fields cimport *
from mileage.core cimport geo

@cython.locals(shuttle=CShuttle, step_ms=Whole, away_m=double)
cpdef follow(CGpsState gps, CPoint last, CPoint fix, double chord)
cpdef _turn_if_it_is_back(CGpsState gps, CShuttle shuttle, CPoint fix, double chord)
