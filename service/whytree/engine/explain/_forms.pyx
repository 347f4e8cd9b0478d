"""Fills rows' values into forms. forms.py says what those are."""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.math cimport floor, isnan
from libc.string cimport memchr, memcpy

import orjson


def fill(list forms, const double[:, ::1] values, tuple columns):
    """Each row's form as a Fragment; None where it has no form, or lacks a value that its form needs."""
    cdef list observed = [], filled = []
    cdef list are_numbers = [column.type == "numeric" and not column.categories for column in columns]
    cdef Py_ssize_t row, feature, n_before
    cdef double cell
    for row in range(len(forms)):
        form, n_before = forms[row], len(observed)
        for feature, may_be_missing in <tuple>form[1] if form is not None else ():
            cell = values[feature, row]
            if isnan(cell) and not may_be_missing:
                form = None
                del observed[n_before:]
                break
            # `show` would return such a number as it is.
            is_plain = are_numbers[feature] and floor(cell) < cell
            observed.append(cell if is_plain else columns[feature].show(cell))
        filled.append(form)
    # One call for all values is far quicker than one for each, and puts each on a line of its own.
    cdef bytes lines = orjson.dumps([*observed, None], option=orjson.OPT_INDENT_2)
    cdef const char* line = PyBytes_AS_STRING(lines) + len(b"[\n")
    cdef const char* end = PyBytes_AS_STRING(lines) + len(lines)
    for row in range(len(filled)):
        if filled[row] is not None:
            filled[row] = orjson.Fragment(_interleave(filled[row][0], &line, end))
    return filled


cdef enum:
    INDENT = 2  # spaces before a line's value
    TAIL = 2    # a comma and a line break after it


cdef bytes _interleave(tuple pieces, const char** line, const char* end):
    """The pieces with the next lines' values between them. Moves `line` past those."""
    cdef const char* stop = line[0]
    cdef Py_ssize_t n_blanks = len(pieces) - 1, size = 0, i
    cdef bytes piece
    for piece in pieces:
        size += len(piece)
    for _ in range(n_blanks):
        stop = _next_line(stop, end)
    cdef bytes text = PyBytes_FromStringAndSize(NULL, size + (stop - line[0]) - n_blanks * (INDENT + TAIL))
    cdef char* at = PyBytes_AS_STRING(text)
    for i in range(n_blanks + 1):
        piece = pieces[i]
        memcpy(at, PyBytes_AS_STRING(piece), len(piece))
        at += len(piece)
        if i < n_blanks:
            stop = _next_line(line[0], end)
            size = stop - line[0] - INDENT - TAIL
            memcpy(at, line[0] + INDENT, size)
            at += size
            line[0] = stop
    return text


cdef inline const char* _next_line(const char* line, const char* end) noexcept:
    return <const char*>memchr(line, c"\n", end - line) + 1
