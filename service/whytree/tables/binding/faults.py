"""The cells that cannot be read, gathered so that one refusal names them all."""

from collections.abc import Iterable

from whytree.problems import Invalid

MOST_NAMED = 1000


class Faults:
    """By row. Past `MOST_NAMED`, only a row's first is taken, and only where bad rows are answered apart."""

    def __init__(self, *, is_by_row: bool = False) -> None:
        self.by_row: dict[int, list[Invalid]] = {}
        self._is_by_row, self._n_faults = is_by_row, 0

    @property
    def is_full(self) -> bool:
        """Whether the refusal is certain, and could name no more."""
        return self._n_faults >= MOST_NAMED and not self._is_by_row

    def wants(self, row: int) -> bool:
        return self._n_faults < MOST_NAMED or (self._is_by_row and row not in self.by_row)

    def add(self, row: int, fault: Invalid) -> None:
        own = self.by_row.setdefault(row, [])
        if all(each.errors[0]["field"] != fault.errors[0]["field"] for each in own):
            own.append(fault.with_traceback(None))
            self._n_faults += 1

    def check(self) -> None:
        if self.by_row:
            raise together(each for own in self.by_row.values() for each in own)


def together(faults: Iterable[Invalid]) -> Invalid:
    """One refusal, which says what is wrong with the first row and lists the rest."""
    first, *rest = sorted(faults, key=lambda each: each.errors[0].get("row", 0))
    errors = [error for each in (first, *rest) for error in each.errors][:MOST_NAMED]
    count = f"the first {MOST_NAMED:,}" if len(errors) == MOST_NAMED else f"all {len(errors):,}"
    more = f" `errors` lists {count} cells at fault." if rest else ""
    return Invalid(first.code, first.detail + more, errors=errors)
