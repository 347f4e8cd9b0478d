"""Proposes weighted sums of a few numeric features, along which a node's targets change.

The *response* is the target, or +1 for one class and -1 for the others. Features join the sum one at a time,
by forward selection for least squares. Here a missing cell stands at its column's mean.
"""

from libc.math cimport fabs, isfinite, isnan, log, sqrt
from libc.string cimport memset

from whytree.engine.learn._rows cimport Case

import numpy as np

cdef double ROWS_PER_TERM = 5
cdef int MARGIN_ROUNDS = 6
cdef double RIDGE = 1  # in rows


cdef class Directions:
    def __init__(self, sample, Py_ssize_t n_rows):
        numeric = [place for place, each in enumerate(sample.features) if each.type == "numeric"]
        self.values = sample.values
        self.features = np.array(numeric, dtype=np.int32)
        self.scores = np.empty(len(numeric) * n_rows)
        self.response = np.empty(n_rows)
        self.factors = np.empty((MOST_TERMS, len(numeric)))
        self.spreads, self.variances, self.covariances = np.empty((3, len(numeric)))

    cdef void enter(self, const Search* search, const Rows* rows) noexcept nogil:
        cdef Py_ssize_t column, i
        cdef double* scores
        cdef double weight, total, origin, spread
        self.search = search
        self.n_rows = rows.n
        for column in range(self.features.shape[0]):
            scores = &self.scores[column * rows.n]
            weight = total = origin = 0
            for i in range(rows.n):
                scores[i] = self.values[self.features[column], rows.row[i]]
                if not isnan(scores[i]):
                    if weight == 0:
                        origin = scores[i]  # so that a constant column has a spread of exactly 0
                    weight += rows.cases[i].weight
                    total += rows.cases[i].weight * (scores[i] - origin)
            for i in range(rows.n):
                scores[i] = 0 if isnan(scores[i]) else scores[i] - origin - total / weight
            spread = sqrt(self.covariance(column, scores))
            self.spreads[column] = spread = spread if isfinite(spread) else 0
            for i in range(rows.n):
                scores[i] = scores[i] / spread if spread > 0 else 0

    cdef void aim(self, Py_ssize_t label) noexcept nogil:
        """Starts an empty sum, for telling the class `label` from the others or for the numeric target."""
        cdef const Search* search = self.search
        cdef double total = 0, squares = 0, response
        cdef Py_ssize_t column, i
        for i in range(self.n_rows):
            if search.regression:
                response = search.cases[i].target - search.centre
            else:
                response = 1 if search.cases[i].target == label else -1
            self.response[i] = response
            total += search.cases[i].weight * response
            squares += search.cases[i].weight * response * response
        self.unexplained = squares / search.weight - (total / search.weight) ** 2
        self.n_chosen = 0
        for column in range(self.features.shape[0]):
            self.variances[column] = self.spreads[column] > 0
            self.covariances[column] = self.covariance(column, &self.response[0])

    cdef bint add_term(self) noexcept nogil:
        """Adds the column that explains most, unless chance could explain as much."""
        cdef Py_ssize_t n_columns = self.features.shape[0], step = self.n_chosen, best = -1, column, earlier
        cdef double weight = self.search.weight, most = 0, explained, root, along, factor
        if weight < ROWS_PER_TERM * (step + 1):
            return False
        for column in range(n_columns):
            if self.variances[column] > 1e-8:
                explained = self.covariances[column] ** 2 / self.variances[column]
                if explained > most * (1 + 1e-9):
                    most, best = explained, column
        # Terms must pass the BIC, except the first: x - y may predict well where x alone does not.
        if best < 0 or (step and weight * most <= log(weight) * self.unexplained):
            return False
        self.unexplained = max(self.unexplained - most, 1e-9 * self.unexplained)
        self.chosen[step] = best
        self.n_chosen += 1
        root = sqrt(self.variances[best])
        along = self.covariances[best] / root
        for column in range(n_columns):  # one step of a Cholesky factorisation
            factor = self.covariance(column, &self.scores[best * self.n_rows])
            for earlier in range(step):
                factor -= self.factors[earlier, column] * self.factors[earlier, best]
            self.factors[step, column] = factor = factor / root
            self.variances[column] -= factor * factor
            self.covariances[column] -= factor * along
        self.variances[best] = 0
        return True

    cdef bint fit(self, double* terms) noexcept nogil:
        """Writes (feature, weight) pairs in the features' order and own units, with a first weight of 1."""
        cdef double slopes[MOST_TERMS + 1]
        cdef double first = 0, weight
        cdef Py_ssize_t column, term
        memset(slopes, 0, sizeof(slopes))
        for _ in range(1 if self.search.regression else MARGIN_ROUNDS):
            if not self.refit(slopes):
                break
        for column in range(self.features.shape[0]):
            for term in range(self.n_chosen):
                if self.chosen[term] == column:
                    weight = slopes[term] / self.spreads[column]
                    first = first or weight
                    terms[0], terms[1] = self.features[column], weight / first
                    if not 1e-300 < fabs(terms[1]) < 1e300:
                        return False
                    terms += 2
        return True

    cdef bint refit(self, double* slopes) noexcept nogil:
        """Least squares, with the intercept last. Says whether there were rows to fit.

        For classes it leaves out the rows that `slopes` already puts safely on their side. Repeated, that is
        Newton's method for a linear support vector machine, which rows far from the boundary cannot tilt.
        """
        cdef double system[MOST_TERMS + 1][MOST_TERMS + 2]
        cdef double point[MOST_TERMS + 2]
        cdef Py_ssize_t n = self.n_chosen + 1, i, j, k
        cdef double fitted, scale
        memset(system, 0, sizeof(system))
        point[n - 1] = 1
        for i in range(self.n_rows):
            fitted = slopes[n - 1]
            for j in range(n - 1):
                point[j] = self.scores[self.chosen[j] * self.n_rows + i]
                fitted += slopes[j] * point[j]
            point[n] = self.response[i]
            if fitted * point[n] < 1:
                for j in range(n):
                    scale = self.search.cases[i].weight * point[j]
                    for k in range(j, n + 1):
                        system[j][k] += scale * point[k]
        if system[n - 1][n - 1] == 0:
            return False
        for j in range(n):  # elimination on the upper half of a positive definite matrix
            system[j][j] += RIDGE if j < n - 1 else 0
            for i in range(j + 1, n):
                for k in range(i, n + 1):
                    system[i][k] -= system[j][i] / system[j][j] * system[j][k]
        for j in range(n - 1, -1, -1):
            for k in range(j + 1, n):
                system[j][n] -= system[j][k] * slopes[k]
            slopes[j] = system[j][n] / system[j][j]
        return True

    cdef double covariance(self, Py_ssize_t column, const double* other) noexcept nogil:
        cdef const double* scores = &self.scores[column * self.n_rows]
        cdef const Case* cases = self.search.cases
        cdef double total = 0
        cdef Py_ssize_t i
        for i in range(self.n_rows):
            total += cases[i].weight * scores[i] * other[i]
        return total / self.search.weight
