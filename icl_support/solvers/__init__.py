"""Everything that needs no autograd.

The in-context solvers take prompts x, (count, points, dim), and y, (count, points). Their weights
at position t are fitted on examples 0..t-1, are zero at t = 0, and predict y[t].
"""

from typing import TYPE_CHECKING

from icl_support import _lazy

if TYPE_CHECKING:
    from icl_support.solvers.accelerated import chebyshev, momentum
    from icl_support.solvers.conjugate import conjugate_gradient
    from icl_support.solvers.kernel import ntk, ntk_regression
    from icl_support.solvers.online import online_gradient_descent
    from icl_support.solvers.prefixes import predict, spectral_terms
    from icl_support.solvers.pretraining import halving_schedule, pretrain_gamma, sgd_block
    from icl_support.solvers.quasi_newton import bfgs, lbfgs
    from icl_support.solvers.spectral import gradient_descent, least_squares, newton, share_learned
    from icl_support.solvers.whitening import gd_plus_plus
else:
    __getattr__, __dir__ = _lazy.offer(__name__)

__all__ = [
    "bfgs",
    "chebyshev",
    "conjugate_gradient",
    "gd_plus_plus",
    "gradient_descent",
    "halving_schedule",
    "lbfgs",
    "least_squares",
    "momentum",
    "newton",
    "ntk",
    "ntk_regression",
    "online_gradient_descent",
    "predict",
    "pretrain_gamma",
    "sgd_block",
    "share_learned",
    "spectral_terms",
]
