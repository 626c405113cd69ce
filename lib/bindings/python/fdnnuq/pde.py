"""Models that solve partial differential equations."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from . import c
from ._core import Array, ArrayLike, Callback, Option, array, call, get, option_text, view, write
from .models import Forward, Model, vector_callback

OfState = Callable[[Array, Array], ArrayLike]
Action = Callable[[Array, Array, Array], ArrayLike]


def start_petsc() -> None:
    """Load and start PETSc now. A program with threads does so before it starts them."""
    call(c.petsc_start)


class DiffusionReaction(Model):
    """The nonlinear diffusion-reaction problem on the unit square, of two parameters."""

    def __init__(self, **options: Option) -> None:
        self._open(c.diffusion_reaction_create, option_text(options))


class ThermalFin(Model):
    """Heat conduction in a finned post, from the coefficients of its log-conductivity."""

    def __init__(self, **options: Option) -> None:
        self._open(c.thermal_fin_create, option_text(options))

    @property
    def mesh(self) -> tuple[Array, NDArray[np.uint32]]:
        """The nodes' positions, and each cell's four nodes, anticlockwise."""
        nodes, points, cells, corners = get(c.thermal_fin_mesh, self)
        return view(points, nodes, 2, owner=self), view(
            corners, cells, 4, owner=self, dtype=np.uint32
        )

    @property
    def sensors(self) -> Array:
        return view(get(c.thermal_fin_sensors, self), self.n_out, 2, owner=self)

    @property
    def prior_sd(self) -> Array:
        """The sd of each input's normal prior, whose mean is 0."""
        return view(get(c.thermal_fin_coefficients, self)[0], self.n_in, owner=self)

    @property
    def truth(self) -> Array:
        """The inputs of the published problem."""
        return view(get(c.thermal_fin_coefficients, self)[1], self.n_in, owner=self)

    def conductivity(self, x: ArrayLike) -> Array:
        """In each cell."""
        values = np.empty(len(self.mesh[1]))
        call(c.thermal_fin_conductivity, self, array(x, "x", self.n_in), values)
        return values

    def temperature(self, x: ArrayLike) -> Array:
        """At each node."""
        values = np.empty(len(self.mesh[0]))
        call(c.thermal_fin_temperature, self, array(x, "x", self.n_in), values)
        return values


class ResidualModel(Model):
    """A model whose state u solves `residual(x, u) = 0`, by Newton-GMRES.

    `jacobian(x, u, v)` applies dF/du. The outputs are u, or the `n_out` values of
    `observe(x, u)`. `guess(x)` gives the state that Newton's method starts from.
    """

    def __init__(
        self,
        residual: OfState,
        jacobian: Action,
        n_in: int,
        n_state: int,
        *,
        observe: OfState | None = None,
        n_out: int | None = None,
        guess: Forward | None = None,
        **options: Option,
    ) -> None:
        n_out = n_state if n_out is None else n_out
        self._at = n_in, n_state
        callbacks = (
            vector_callback(c.state_fn, "residual", residual, *self._at, n_state),
            self._action("jacobian", jacobian, n_state),
            vector_callback(c.state_fn, "observe", observe, *self._at, n_out),
        )
        self._open(
            c.residual_model_create, *self._at, n_out, *callbacks, None, option_text(options)
        )
        start = vector_callback(c.forward_fn, "guess", guess, *self._at)
        self._set(c.residual_model_set_guess, start)

    def _action(self, name: str, action: Action | None, size: int) -> Callback | None:
        return vector_callback(c.action_fn, name, action, *self._at, self._at[1], size)

    def set_preconditioner(
        self,
        apply: Action | None,
        apply_transposed: Action | None = None,
        linearise: Callable[[Array, Array], object] | None = None,
    ) -> None:
        """`apply(x, u, v)` approximates the inverse of dF/du. `linearise(x, u)` runs once for each
        Jacobian, to assemble or factorise."""
        n_in, n_state = self._at

        def announce(x: int, u: int) -> None:
            if linearise:
                linearise(view(x, n_in).copy(), view(u, n_state).copy())

        self._set(
            c.residual_model_set_preconditioner,
            Callback(c.linearise_fn, announce),
            self._action("apply", apply, n_state),
            self._action("apply_transposed", apply_transposed, n_state),
        )

    def set_adjoint(
        self,
        state_transposed: Action,
        input_transposed: Action,
        observe_adjoint: Callable[[Array, Array, Array], tuple[ArrayLike, ArrayLike]] | None = None,
    ) -> None:
        """These take (x, u, v), and give (dF/du)'v, (dF/dx)'v and ((dG/du)'v, (dG/dx)'v)."""
        (n_in, n_state), n_out = self._at, self.n_out

        def observed(x: int, u: int, v: int, by_state: int, by_input: int) -> None:
            if observe_adjoint:
                given = view(x, n_in).copy(), view(u, n_state).copy(), view(v, n_out).copy()
                state, inputs = observe_adjoint(*given)
                write(by_state, state, "observe_adjoint", n_state)
                write(by_input, inputs, "observe_adjoint", n_in)

        self._set(
            c.residual_model_set_adjoint,
            self._action("state_transposed", state_transposed, n_state),
            self._action("input_transposed", input_transposed, n_in),
            Callback(c.observe_adjoint_fn, observed) if observe_adjoint else None,
        )
