# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython

cdef class Picker:
    cdef list _values, _columns, _hemispheres
    @cython.locals(values=list, place=Py_ssize_t, column=Py_ssize_t)
    cpdef list pick(self, cells)
