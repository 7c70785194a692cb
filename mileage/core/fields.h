/* Reading and writing an object's field from compiled code, as fast as the interpreter's own cached lookup.
   Each place in the code remembers where the last class that it saw keeps that field. Anything but a slot, such as
   a field of None, goes the ordinary way, so a wrong type is an exception and never a wrong address. */
#include <structmember.h>

typedef struct { PyObject_HEAD } AnyObject;
typedef struct { PyObject *name; PyTypeObject *type; Py_ssize_t offset; } FieldSite;

static CYTHON_UNUSED __attribute__((noinline)) void field_learn(FieldSite *site, PyObject *owner, const char *name) {
    if (!site->name) site->name = PyUnicode_InternFromString(name);
    PyObject *found = _PyType_Lookup(Py_TYPE(owner), site->name);
    int is_slot = found && Py_IS_TYPE(found, &PyMemberDescr_Type)
        && ((PyMemberDescrObject *)found)->d_member->type == T_OBJECT_EX;
    site->offset = is_slot ? ((PyMemberDescrObject *)found)->d_member->offset : 0;
    Py_XSETREF(site->type, (PyTypeObject *)Py_NewRef(Py_TYPE(owner)));
}

static inline PyObject **field_slot(FieldSite *site, PyObject *owner, const char *name) {
    if (Py_TYPE(owner) != site->type) field_learn(site, owner, name);
    return site->offset ? (PyObject **)((char *)owner + site->offset) : NULL;
}

static inline PyObject *field_get(FieldSite *site, PyObject *owner, const char *name) {
    PyObject **slot = field_slot(site, owner, name);
    return slot && *slot ? Py_NewRef(*slot) : PyObject_GenericGetAttr(owner, site->name);
}

static inline void field_set(FieldSite *site, PyObject *owner, const char *name, PyObject *value) {
    PyObject **slot = field_slot(site, owner, name);
    if (slot) Py_XSETREF(*slot, Py_NewRef(value));
    else if (PyObject_SetAttr(owner, site->name, value)) PyErr_WriteUnraisable(owner);
}

/* For a frozen object without slots: the value that it had last time. */
typedef struct { PyObject *owner, *value; } FrozenSite;

static inline PyObject *frozen_get(FrozenSite *site, PyObject *owner, const char *name) {
    if (owner != site->owner) {
        PyObject *value = PyObject_GetAttrString(owner, name);
        if (!value) return NULL;
        Py_XSETREF(site->value, value);
        Py_XSETREF(site->owner, Py_NewRef(owner));
    }
    return Py_NewRef(site->value);
}

#define GET_FROZEN(owner, name) ({ static FrozenSite site; frozen_get(&site, (PyObject *)(owner), name); })
#define GET_FIELD(owner, name) ({ static FieldSite site; field_get(&site, (PyObject *)(owner), name); })
#define SET_FIELD(owner, name, value) ({ static FieldSite site; field_set(&site, (PyObject *)(owner), name, value); })
