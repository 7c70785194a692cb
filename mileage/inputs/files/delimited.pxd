# The C types of the module beside this file. See docs/internals.md, "Compiling".

from mileage.inputs.files.allowance cimport Allowance

cpdef str _charged(str line, Allowance allowance)
cpdef bint _is_plain(str line, str padded_separator)
cpdef list _split(str line, str separator)
