# The C types of the module beside this file. See docs/internals.md, "Compiling".

cpdef read_angle(value, str what, str mark)
