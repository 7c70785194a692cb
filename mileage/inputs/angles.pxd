# The C types of the module beside this file. See docs/architecture.md, "Compiling".

cpdef read_angle(value, str what, str mark)
