# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
from fields cimport *

@cython.locals(before=CPace, abrupt_m=Whole)
cpdef follow_pace(CGpsState gps, double chord, double step_s, CEstimateRules rules)
@cython.locals(abrupt_m=Whole)
cpdef follow_speeds(CGpsState gps, double chord, double step_s, CSpeeds speeds, CEstimateRules rules)
cpdef Whole _abrupt_m(double length_m, double step_s, double neighbours_m_per_s)
