# The C types of the module beside this file. See docs/internals.md, "Compiling".

cpdef _metres(length_mm)
cpdef _combined_m(lasting_mm, chance_m2)
