# The C types of the module beside this file. See docs/architecture.md, "Compiling".

from fields cimport *

cpdef CGpsTotals difference(CGpsTotals later, CGpsTotals earlier)
