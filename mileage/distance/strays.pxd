# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
from fields cimport *
from mileage.distance cimport step_doubts, steps

@cython.locals(trusted=CPoint)
cpdef jump(CGpsState gps, CPoint last, CPoint fix, double chord, CSpeeds speeds, CEstimateRules rules)
@cython.locals(excursion=CExcursion)
cpdef end_excursion(CGpsState gps)
@cython.locals(home=CPoint, speeds=CSpeeds)
cpdef way_back(CGpsState gps, CExcursion excursion, CPoint last, CPoint fix, bint jumped, CEstimateRules rules)
