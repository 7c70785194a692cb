# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport c_numbers as numbers
cpdef read_angle(value, str what, str mark)
