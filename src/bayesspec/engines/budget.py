"""How many draws a piece of work can afford."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Budget:
    """Work that grows as rows × draws gets as many draws as `cells` allow, within two bounds."""

    cells: int
    fewest: int
    most: int
    step: int = 1  # the number is rounded down to a multiple of this

    def draws(self, rows: int) -> int:
        affordable = self.cells // max(rows, 1) // self.step * self.step
        return min(max(affordable, self.fewest), self.most)


# At 40,000 independent draws no probability has a Monte Carlo error above 0.003; at 2,500, none
# above 0.011.
FIT = Budget(40_000_000, 2_500, 40_000, step=1000)
REFIT = Budget(10_000_000, 1_000, 16_000)  # under another prior
LOO = Budget(2_000_000, 500, 4_000)
PRIOR_ALONE = Budget(2_000_000, 100, 4_000)
CURVE = Budget(2_000_000, 500, 10_000)
EFFECTIVE = Budget(2_000_000, 1_000, 4_200)  # effective draws of a Markov chain
