/* Reading and writing an object's field from compiled code, as fast as the interpreter's own cached lookup.
   Each place in the code remembers where the last class that it saw keeps that field. Anything but a slot, such as
   a field of None, goes the ordinary way, so a wrong type is an exception and never a wrong address. */
#pragma once
#include <structmember.h>

#define QUICK static inline __attribute__((always_inline))
#define SELDOM static CYTHON_UNUSED __attribute__((noinline, cold))

typedef struct { PyObject_HEAD } AnyObject;
typedef struct { PyObject *name; PyTypeObject *type; Py_ssize_t offset; } FieldSite;

/* Remember the owner's class, if it keeps the field in a slot. */
SELDOM void field_learn(FieldSite *site, PyObject *owner, const char *name) {
    if (!site->name) site->name = PyUnicode_InternFromString(name);
    PyObject *found = _PyType_Lookup(Py_TYPE(owner), site->name);
    int is_slot = found && Py_IS_TYPE(found, &PyMemberDescr_Type)
        && ((PyMemberDescrObject *)found)->d_member->type == T_OBJECT_EX;
    if (!is_slot) return;
    site->offset = ((PyMemberDescrObject *)found)->d_member->offset;
    Py_XSETREF(site->type, (PyTypeObject *)Py_NewRef(Py_TYPE(owner)));
}

QUICK PyObject **field_slot(FieldSite *site, PyObject *owner) {
    return (PyObject **)((char *)owner + site->offset);
}

/* The value, borrowed, or NULL if it must be fetched the ordinary way. */
QUICK PyObject *field_peek(FieldSite *site, PyObject *owner) {
    return Py_TYPE(owner) == site->type ? *field_slot(site, owner) : NULL;
}

SELDOM PyObject *field_fetch(FieldSite *site, PyObject *owner, const char *name) {
    if (Py_TYPE(owner) != site->type) field_learn(site, owner, name);
    return PyObject_GenericGetAttr(owner, site->name);
}

QUICK PyObject *field_get(FieldSite *site, PyObject *owner, const char *name) {
    PyObject *value = field_peek(site, owner);
    return value ? Py_NewRef(value) : field_fetch(site, owner, name);
}

QUICK void field_set(FieldSite *site, PyObject *owner, const char *name, PyObject *value) {
    if (Py_TYPE(owner) != site->type) field_learn(site, owner, name);
    if (Py_TYPE(owner) == site->type) Py_XSETREF(*field_slot(site, owner), Py_NewRef(value));
    else if (PyObject_SetAttr(owner, site->name, value)) PyErr_WriteUnraisable(owner);
}

/* These two use up a reference to the value, which is NULL after an error. */
SELDOM long long as_whole(PyObject *value) {
    long long number = value ? PyLong_AsLongLong(value) : -1;
    Py_XDECREF(value);
    return number;
}

SELDOM double as_double(PyObject *value) {
    double number = value ? PyFloat_AsDouble(value) : -1;
    Py_XDECREF(value);
    return number;
}

QUICK long long whole_of_int(PyObject *value) {
#if PY_VERSION_HEX < 0x030C0000
    digit *digits = ((PyLongObject *)value)->ob_digit;
    if (Py_SIZE(value) == 0) return 0;
    if (Py_SIZE(value) == 1) return digits[0];
    if (Py_SIZE(value) == 2) return (long long)digits[1] << PyLong_SHIFT | digits[0];
#else
    if (PyUnstable_Long_IsCompact((PyLongObject *)value)) return PyUnstable_Long_CompactValue((PyLongObject *)value);
#endif
    return PyLong_AsLongLong(value);
}

QUICK long long field_whole(FieldSite *site, PyObject *owner, const char *name) {
    PyObject *value = field_peek(site, owner);
    return value && PyLong_CheckExact(value) ? whole_of_int(value) : as_whole(field_fetch(site, owner, name));
}

QUICK double field_double(FieldSite *site, PyObject *owner, const char *name) {
    PyObject *value = field_peek(site, owner);
    if (value && PyFloat_CheckExact(value)) return PyFloat_AS_DOUBLE(value);
    return value && PyLong_CheckExact(value) ? PyLong_AsDouble(value) : as_double(field_fetch(site, owner, name));
}

/* For a frozen object without slots: the value that it had last time. */
typedef struct { PyObject *owner, *value; } FrozenSite;

SELDOM PyObject *frozen_fetch(FrozenSite *site, PyObject *owner, const char *name) {
    PyObject *value = PyObject_GetAttrString(owner, name);
    if (!value) return NULL;
    Py_XSETREF(site->value, Py_NewRef(value));
    Py_XSETREF(site->owner, Py_NewRef(owner));
    return value;
}

QUICK PyObject *frozen_get(FrozenSite *site, PyObject *owner, const char *name) {
    return owner == site->owner ? Py_NewRef(site->value) : frozen_fetch(site, owner, name);
}

QUICK double frozen_double(FrozenSite *site, PyObject *owner, const char *name) {
    if (owner == site->owner && PyFloat_CheckExact(site->value)) return PyFloat_AS_DOUBLE(site->value);
    return as_double(frozen_get(site, owner, name));
}

/* Python's float() of a text. With up to 15 digits and a point, the digits and the power of ten are both exact as
   doubles. So one division rounds correctly, and gives the very number that Python would. */
static CYTHON_UNUSED double float_of_text(PyObject *text) {
    if (!PyUnicode_CheckExact(text) || !PyUnicode_IS_COMPACT_ASCII(text)) return as_double(PyNumber_Float(text));
    const char *next = PyUnicode_DATA(text), *end = next + PyUnicode_GET_LENGTH(text);
    int is_negative = *next == '-', has_point = 0, digits = 0;
    long long whole = 0, divisor = 1;
    for (next += is_negative; next < end && digits < 15; next++) {
        if (*next >= '0' && *next <= '9') {
            whole = whole * 10 + (*next - '0');
            if (has_point) divisor *= 10;
            digits++;
        } else if (*next == '.' && !has_point) {
            has_point = 1;
        } else {
            break;
        }
    }
    if (next < end || !digits) return as_double(PyNumber_Float(text));
    double size = (double)whole / (double)divisor;
    return is_negative ? -size : size;
}

#define GET_FROZEN(owner, name) ({ static FrozenSite site; frozen_get(&site, (PyObject *)(owner), name); })
#define GET_FROZEN_DOUBLE(owner, name) ({ static FrozenSite site; frozen_double(&site, (PyObject *)(owner), name); })
#define GET_FIELD(owner, name) ({ static FieldSite site; field_get(&site, (PyObject *)(owner), name); })
#define GET_WHOLE(owner, name) ({ static FieldSite site; field_whole(&site, (PyObject *)(owner), name); })
#define GET_DOUBLE(owner, name) ({ static FieldSite site; field_double(&site, (PyObject *)(owner), name); })
#define SET_FIELD(owner, name, value) ({ static FieldSite site; field_set(&site, (PyObject *)(owner), name, value); })
