"""The register of noise models: each name, and what sets that model up in `likelihoods`.

It holds addresses and imports nothing, so that ``--help`` can list the names without NumPy.
"""

SET_UPS = {
    "constant": "gaussian:Gaussian.set_up_constant",
    "varying": "gaussian:Gaussian.set_up",
    "student": "student:Student.set_up",
    "skewed": "skewed:Skewed.set_up",
    "mixture": "mixture:Mixture.set_up",
    "positive": "positive:Positive.set_up",
    "count": "count:Count.set_up",
    "zero_inflated": "zero_inflated:ZeroInflated.set_up",
    "binomial": "binomial:Binomial.set_up",
}
