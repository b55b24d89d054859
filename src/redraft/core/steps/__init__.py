"""The seam that every effect passes through, with the calls and the budget behind it."""
