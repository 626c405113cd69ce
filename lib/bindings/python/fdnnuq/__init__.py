"""The posterior of a slow solver's parameters, for few runs of the solver.

Start with `infer`. The further areas are modules, loaded on first use, and `fdnnuq.c` is the
whole C API.
"""

import importlib
import importlib.util
from typing import TYPE_CHECKING

from ._core import Array
from .approximation import Laplace
from .diagnostics import autocorrelation, diagnose, measure
from .errors import (
    ArgumentError,
    BudgetError,
    Error,
    FileError,
    FormatError,
    Interrupted,
    NoSolution,
    NumericalError,
    OptionError,
    OutOfMemory,
    Pending,
    SolverError,
    Stopped,
    Unavailable,
    UnreliableError,
)
from .external import CommandModel, UMBridgeModel
from .fields import Field
from .inference import Problem, infer, laplace
from .introspection import options, version
from .kernels import Kernel, Random
from .likelihoods import (
    CorrelatedNoise,
    CustomLikelihood,
    GaussianNoise,
    Likelihood,
    LogNormalNoise,
    PoissonCounts,
    StudentNoise,
)
from .models import Model, worker_index
from .pde import DiffusionReaction, ResidualModel, ThermalFin, start_petsc
from .posterior import Posterior
from .priors import (
    Beta,
    Cauchy,
    Gamma,
    LogNormal,
    LogUniform,
    MultivariateNormal,
    Normal,
    Prior,
    Uniform,
)
from .progress import Report
from .runs import AskTell, add_to_journal, read_journal
from .surrogates import POD, Network, Surrogate

__all__ = [
    "POD",
    "ArgumentError",
    "Array",
    "AskTell",
    "Beta",
    "BudgetError",
    "Cauchy",
    "CommandModel",
    "CorrelatedNoise",
    "CustomLikelihood",
    "DiffusionReaction",
    "Error",
    "Field",
    "FileError",
    "FormatError",
    "Gamma",
    "GaussianNoise",
    "Interrupted",
    "Kernel",
    "Laplace",
    "Likelihood",
    "LogNormal",
    "LogNormalNoise",
    "LogUniform",
    "Model",
    "MultivariateNormal",
    "Network",
    "NoSolution",
    "Normal",
    "NumericalError",
    "OptionError",
    "OutOfMemory",
    "Pending",
    "PoissonCounts",
    "Posterior",
    "Prior",
    "Problem",
    "Random",
    "Report",
    "ResidualModel",
    "SolverError",
    "Stopped",
    "StudentNoise",
    "Surrogate",
    "ThermalFin",
    "UMBridgeModel",
    "Unavailable",
    "Uniform",
    "UnreliableError",
    "add_to_journal",
    "autocorrelation",
    "diagnose",
    "infer",
    "laplace",
    "measure",
    "options",
    "read_journal",
    "start_petsc",
    "version",
    "worker_index",
]

if not TYPE_CHECKING:  # so that a type checker still catches a misspelt name

    def __getattr__(name: str) -> object:
        if not name.isidentifier() or not importlib.util.find_spec(f"{__name__}.{name}"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return importlib.import_module(f"{__name__}.{name}")
