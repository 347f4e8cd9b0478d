"""Finds how a card's score can be brought to a goal, by branch and bound.

Each *variable*, a feature or a one-hot group, takes one of its *options*. A rule holds if every option taken
admits it. The bound lets each variable pick its best option alone, for the rules that it *owns*: those on
which it is the last variable still open.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t

import numpy as np


cdef class Reacher:
    """Variable v has the options from `starts[v]` to `starts[v + 1]`. One of distance 0 is no change,
    and a variable without such a one must change.

    `admits[option, rule]`. The `gains` of the rules that hold must add up to between `goal` and `ceiling`.
    `steps_left` falls with the work done, and a search ends once it is below 0.
    """

    cdef const uint8_t[:, ::1] admits
    cdef const int32_t[::1] starts
    cdef const double[::1] distances, gains
    cdef double goal, ceiling, best_distance
    cdef Py_ssize_t n_variables, n_rules
    # The last variable that can fail a rule, and the one before it; -1 for none.
    cdef int32_t[::1] last, last_but_one, taken, best
    # `alive[v, rule]`: whether the options of the variables before v admit it.
    cdef uint8_t[:, ::1] alive, barred
    cdef double[::1] extras
    cdef int32_t[::1] owned, owned_starts
    cdef readonly int64_t steps_left

    def __init__(self, admits, starts, distances, gains, double goal, double ceiling, int64_t most_steps):
        cdef Py_ssize_t variable, option, rule
        self.admits, self.starts, self.distances, self.gains = admits, starts, distances, gains
        self.goal, self.ceiling, self.steps_left = goal, ceiling, most_steps
        self.n_variables, self.n_rules = len(starts) - 1, len(gains)
        self.last, self.last_but_one = np.full((2, self.n_rules), -1, dtype=np.int32)
        for variable in range(self.n_variables):
            for option in range(self.starts[variable], self.starts[variable + 1]):
                for rule in range(self.n_rules):
                    if not self.admits[option, rule] and self.last[rule] != variable:
                        self.last_but_one[rule], self.last[rule] = self.last[rule], variable
        order = np.argsort(self.last, kind="stable").astype(np.int32)
        self.owned = order
        self.owned_starts = np.sort(self.last).searchsorted(np.arange(len(starts))).astype(np.int32)
        self.alive = np.ones((self.n_variables + 1, self.n_rules), dtype=np.uint8)
        self.taken, self.best = np.zeros((2, self.n_variables), dtype=np.int32)
        self.extras = np.zeros(self.n_variables)

    def nearest(self, int most_changes, barred):
        """The option of each variable in the nearest way to the goal, or None.

        No way may change all the variables that are flagged in one line of `barred`.
        """
        self.barred, self.best_distance = barred, INFINITY
        with nogil:
            self.descend(0, most_changes, 0)
        return None if self.best_distance == INFINITY else np.asarray(self.best).tolist()

    cdef void descend(self, Py_ssize_t variable, int n_changes, double distance) noexcept nogil:
        cdef Py_ssize_t option, rule
        cdef bint is_change
        if self.steps_left < 0 or self.bound(variable, n_changes) < self.goal:
            return
        if variable == self.n_variables:
            if self.bound(variable, 0) > self.ceiling:
                return
            self.best_distance = distance
            for variable in range(self.n_variables):
                self.best[variable] = self.taken[variable]
            return
        for option in range(self.starts[variable], self.starts[variable + 1]):
            self.taken[variable], is_change = option, self.distances[option] > 0
            if distance + self.distances[option] >= self.best_distance:
                continue
            if is_change and (n_changes == 0 or self.is_barred(variable)):
                continue
            for rule in range(self.n_rules):
                self.alive[variable + 1, rule] = self.alive[variable, rule] & self.admits[option, rule]
            self.descend(variable + 1, n_changes - is_change, distance + self.distances[option])

    cdef bint is_barred(self, Py_ssize_t latest) noexcept nogil:
        cdef Py_ssize_t line, variable
        for line in range(self.barred.shape[0]):
            for variable in range(self.n_variables):
                if self.barred[line, variable]:
                    if variable > latest or self.distances[self.taken[variable]] == 0:
                        break
            else:
                return True
        return False

    cdef double bound(self, Py_ssize_t first_open, int n_changes) noexcept nogil:
        """The most that the gains can add up to. It is exact where no variable is open."""
        cdef const uint8_t* alive = &self.alive[first_open, 0]
        cdef Py_ssize_t variable, option, at, rule, n_extras = 0
        cdef double total = 0, own, staying, changing
        for at in range(self.owned_starts[first_open]):
            total += alive[self.owned[at]] * self.gains[self.owned[at]]
        self.steps_left -= self.n_rules
        for variable in range(first_open, self.n_variables):
            staying = changing = -INFINITY
            for option in range(self.starts[variable], self.starts[variable + 1]):
                own = 0
                for at in range(self.owned_starts[variable], self.owned_starts[variable + 1]):
                    rule = self.owned[at]
                    # A loss that another open variable could yet avert is not counted.
                    if self.gains[rule] > 0 or self.last_but_one[rule] < first_open:
                        own += (alive[rule] & self.admits[option, rule]) * self.gains[rule]
                self.steps_left -= 1 + self.owned_starts[variable + 1] - self.owned_starts[variable]
                if self.distances[option] > 0:
                    changing = max(changing, own)
                else:
                    staying = max(staying, own)
            if staying == -INFINITY:
                staying, n_changes = changing, n_changes - 1
            total += staying
            if changing > staying:  # kept in descending order
                at, n_extras = n_extras, n_extras + 1
                while at and self.extras[at - 1] < changing - staying:
                    self.extras[at] = self.extras[at - 1]
                    at -= 1
                self.extras[at] = changing - staying
        for at in range(min(n_changes, n_extras)):
            total += self.extras[at]
        return total if n_changes >= 0 else -INFINITY
