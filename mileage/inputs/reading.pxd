# The C types of the module beside this file. See docs/internals.md, "Compiling".

from mileage.inputs.files.allowance cimport Allowance
from mileage.inputs.picker cimport Picker
from mileage.inputs.rows cimport RowReader

cdef class Reading:
    cdef public object warnings, units, repairs
    cdef object _prepared, _table, _layout, _plates, _plate_index, _routes, _route_index
    cdef object _hemispheres, _min_cells, _sample, _bad_rows, _unmeasured
    cdef Py_ssize_t _width
    cdef Allowance _allowance
    cdef Picker _picker
    cdef RowReader _reader
