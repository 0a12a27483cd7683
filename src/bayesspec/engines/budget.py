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


# Every answer, table and chart uses all of a fit's draws. At 40,000 independent ones no
# probability has a Monte Carlo error above 0.003; at 2,500, none above 0.011.
FIT = Budget(10_000_000, 2_500, 40_000, step=500)
EFFECTIVE = Budget(2_000_000, 1_000, 4_200)  # effective draws of a Markov chain

# Fits of other models. An error of 0.006 is small beside the shifts that matter.
REFIT, MCMC_REFIT = Budget(10_000_000, 1_000, 8_000), 2_000
PRIOR_ALONE = Budget(2_000_000, 100, 4_000)
BASELINE = 1_000  # of a forecast that takes the past for the truth

# Checks, which thin the fit's draws.
LOO = Budget(2_000_000, 500, 4_000)
INTEGRATED_LOO = Budget(50_000, 100, 1_000)  # Only the scales are left to average over.
LOO_REFITS = Budget(10_000, 0, 5)  # fits, each without one row
# An outcome and its replicas together. In steps of 20, so that ranks fill 20 bins evenly.
REPLICAS = Budget(20_000, 20, 1_000, step=20)
DISPERSION, OVERFLOW, ALIKE = 200, 8, 4
# The page's charts of the fitted law against the observed one, for each level of a factor.
CHARTED_ROWS, CHARTED_DRAWS = 200, 500

# Calibration: each simulation's fit, the draws that rank its truth, and truths tried at once.
CALIBRATION, MCMC_CALIBRATION, RANKED = 400, 1_000, 250
ATTEMPTS = Budget(10_000, 1, 100)

# The groups of `posterior.nc` that only ArviZ reads.
STORED_PREDICTIVE = Budget(200_000, 400, 4_000)
STORED_SEPARATELY = Budget(500_000, 400, 4_000)  # by the number of groups
STORED_PRIOR = 400
