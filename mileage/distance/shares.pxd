# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython

@cython.locals(weight_so_far=object, given=object)
cpdef list shared(amount, weights)
