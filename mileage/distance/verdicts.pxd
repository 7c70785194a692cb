# The C types of the module beside this file. See docs/internals.md, "Compiling".

from fields cimport *
from mileage.distance cimport rises

cpdef _judge_run(run, Whole resolution_m, CEstimateRules rules)
