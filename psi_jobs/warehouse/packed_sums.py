"""Count a feature's cells with one SUM, on engines where each further aggregate is slow.

Each slot has a weight, which is a power of ten. Every row adds the weight of its slot to an exact
decimal sum. Each run of digits in the total is then the count of one slot.

Here is an example with three digits to a run, and cuts at 20 and 60:

    slot          weight     rows     adds
    under 20           1      250              250
    20 to 60       1,000      450          450,000
    60 and up  1,000,000        7        7,000,000
                            total        7,450,250

Read from the right, the total gives 250, 450 and 7. A count must never carry over into the next
run, so the real runs have twelve digits, which is room for 999,999,999,999 rows in one cell.
"""

from decimal import Decimal

DIGITS_A_SLOT = 12


def weight_exponent(place: int) -> int:
    """Return the power of ten for the slot at this place in the sum, counting from 0."""
    return DIGITS_A_SLOT * place


def unpack_sum(total: Decimal | int | None, slots: int) -> list[int]:
    """Return each slot's count, lowest first. The sum is NULL if no row added to it."""
    remaining, counts = int(total or 0), []
    for _ in range(slots):
        remaining, count = divmod(remaining, 10**DIGITS_A_SLOT)
        counts.append(count)
    return counts
