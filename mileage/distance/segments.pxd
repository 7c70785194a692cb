# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
cimport c_math as math
from fields cimport *
from mileage.core cimport geo

@cython.locals(point=CPoint)
cpdef _add(CSegments day, points, CSegmentRules rules)
@cython.locals(both_m_per_h=Whole, too_sudden=bint)
cpdef _measure(CSegments day, CPoint last, CPoint point, CSegmentRules rules)
@cython.locals(rise_m=Whole)
cpdef _read_odometer(CSegments day, Whole reading_m, Whole time_ms, CSegmentRules rules)
