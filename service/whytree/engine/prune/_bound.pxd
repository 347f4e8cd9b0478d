# C4.5's pessimistic estimate, shared by tree pruning and rule pruning.

from libc.math cimport pow, sqrt


cdef struct Confidence:
    double level
    double z  # the normal quantile of 1 - level


cdef inline double estimated_errors(Confidence confidence, double weight, double errors) noexcept nogil:
    """The errors to expect among `weight` new rows, after `errors` among as many training rows."""
    cdef double flawless, rate, z2 = confidence.z * confidence.z
    if weight < 1e-6:
        return 0
    if errors < 1:
        flawless = weight * (1 - pow(confidence.level, 1 / weight))
        if errors <= 0:
            return flawless
        return flawless + errors * (max(estimated_errors(confidence, weight, 1), 1) - flawless)
    if errors + 0.5 >= weight:
        return weight
    rate = (errors + 0.5) / weight
    cdef double margin = confidence.z * sqrt((rate * (1 - rate) + z2 / (4 * weight)) / weight)
    return weight * (rate + z2 / (2 * weight) + margin) / (1 + z2 / weight)
