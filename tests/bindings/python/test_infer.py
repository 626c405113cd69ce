import io
import os
import signal
import sys
import threading
import traceback

import numpy as np
import pytest

import fdnnuq

# With the identity model, a datum of 1 and a noise sd of 1, the posterior is N(2, 1/2).
PRIOR = {"x": fdnnuq.Normal(3, 1)}


def identity(x):
    return x


def infer(forward=identity, **options):
    return fdnnuq.infer(forward, PRIOR, [1.0], 1.0, **options)


def assert_conjugate(posterior):
    assert posterior.draws.mean() == pytest.approx(2, abs=0.1)
    assert posterior.draws.std() == pytest.approx(0.5**0.5, abs=0.08)


def test_the_result_has_draws_stats_and_a_summary():
    calls = []
    posterior = infer(lambda x: calls.append(1) or x, chains=3, max_solves=1e5, seed=np.int64(2))
    assert_conjugate(posterior)
    assert posterior.draws.shape[::2] == (3, 1)
    assert posterior.stats["solves"] == len(calls)
    assert posterior.verdict.splitlines()[0] in " ".join(posterior.summary().split())
    np.testing.assert_array_equal(posterior.to_arviz().posterior["x"], posterior["x"])


def test_predicted_outputs_line_up_with_the_draws():
    posterior = fdnnuq.infer(lambda x: [x[0], 3 * x[0]], PRIOR, [1, 0], [1, np.inf])
    np.testing.assert_array_equal(posterior.predictions[1], 3 * posterior["x"])


@pytest.mark.parametrize(
    "options",
    [
        {"workers": 2, "thread_safe": True},
        {"workers": 2, "processes": True},
        {"vectorised": True},
    ],
)
def test_draws_do_not_depend_on_how_the_model_runs(options):
    np.testing.assert_array_equal(infer(**options).draws, infer().draws)


def test_processes_work_while_another_thread_runs_python():
    done = threading.Event()

    def spin():
        while not done.is_set():
            sum(range(100))

    busy = threading.Thread(target=spin)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    busy.start()
    try:
        for _ in range(5):
            with pytest.raises(fdnnuq.UnreliableError) as caught:
                infer(processes=True, workers=2, method="full", draws=5, warmup=5, max_seconds=20)
            assert caught.value.result.draws.shape == (4, 5, 1)
    finally:
        done.set()
        busy.join()
        sys.setswitchinterval(interval)


def test_an_unreliable_run_raises_with_its_result():
    with pytest.raises(fdnnuq.UnreliableError, match="ESS") as caught:
        infer(draws=20)
    assert caught.value.result.draws.shape == (4, 20, 1)
    assert not caught.value.result.reliable


def breaks_after(count):
    calls = iter(range(count))

    def my_solver(x):
        if next(calls, None) is None:
            raise ZeroDivisionError("the mesh collapsed")
        return x

    return my_solver


@pytest.mark.parametrize("count", [0, 30, 500])
@pytest.mark.parametrize("options", [{}, {"workers": 2, "thread_safe": True}])
def test_an_exception_comes_back_with_its_traceback(count, options):
    with pytest.raises(ZeroDivisionError, match="collapsed") as caught:
        infer(breaks_after(count), **options)
    assert traceback.extract_tb(caught.value.__traceback__)[-1].name == "my_solver"


def test_an_exception_in_a_worker_process_comes_back_as_text():
    with pytest.raises(fdnnuq.Stopped, match=r"(?s)ZeroDivisionError: the mesh.*in my_solver"):
        infer(breaks_after(0), processes=True)


@pytest.mark.parametrize("in_c", [True, False])
def test_ctrl_c_stops_a_run_while_another_thread_is_free_to_run(in_c):
    """The signal comes from a thread, which can only run if the GIL is released."""
    started = threading.Event()

    def press():
        started.wait()
        os.kill(os.getpid(), signal.SIGINT)

    model = fdnnuq.Surrogate(*[np.linspace(-3, 9, 20)[:, None]] * 2) if in_c else identity
    thread = threading.Thread(target=press)
    thread.start()
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt) as caught:
            endless = {"target_ess": 1e7, "max_solves": 1e7}
            infer(model, method="full", progress=lambda _: started.set(), **endless)
        partial = getattr(caught.value, "result", None)
        assert partial is None or partial.flags & fdnnuq.c.VERDICT_STOPPED
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
        started.set()
        thread.join()


def test_ctrl_c_interrupts_a_solve_in_python():
    def hangs(x):
        signal.default_int_handler(signal.SIGINT, None)

    with pytest.raises(KeyboardInterrupt):
        infer(hangs)


def test_progress_is_shown_only_in_terminals_and_can_cancel(monkeypatch):
    for is_terminal in (False, True):
        screen = io.StringIO()
        screen.isatty = lambda answer=is_terminal: answer
        monkeypatch.setattr(sys, "stderr", screen)
        infer()
        assert ("solves" in screen.getvalue()) == is_terminal
    with pytest.raises(fdnnuq.Stopped):
        infer(progress=lambda report: True)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([1.0], 1.0), {"sed": 1}, "seed"),
        (([1.0], 1.0), {"journal": "a\0b"}, "NUL"),
        (([1.0], 1.0), {"kernel": "am seed=3"}, "am seed=3"),
        (([1.0],), {}, "noise_sd"),
        (([1.0], [1, 2]), {}, "shape"),
        (([np.nan], 1.0), {}, "NaN"),
        (([1.0], 1.0), {"starts": [[1, 2]]}, "starts"),
    ],
)
def test_bad_input_is_named(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        fdnnuq.infer(identity, PRIOR, *arguments, **options)


def test_a_table_of_data_is_not_matched_to_its_transpose():
    data = np.ones((2, 3))
    assert_conjugate(fdnnuq.infer(lambda x: x * data, PRIOR, data, 6**0.5))
    with pytest.raises(fdnnuq.ArgumentError, match=r"\(3, 2\), but the data have shape \(2, 3\)"):
        fdnnuq.infer(lambda x: x * data.T, PRIOR, data, 1)


def test_a_journal_resumes_without_solving_again(tmp_path):
    journal, calls = tmp_path / "My Runs 'é' \\.journal", []
    first = infer(journal=journal)
    again = infer(lambda x: calls.append(1) or x, journal=journal)
    np.testing.assert_array_equal(first.draws, again.draws)
    assert len(calls) <= 10
    assert len(fdnnuq.read_journal(journal).x) > 100


def test_ask_and_tell_gives_the_callbacks_draws():
    options = {"method": "full", "draws": 10, "warmup": 10}
    model = fdnnuq.AskTell(1, 1)
    with pytest.raises(fdnnuq.UnreliableError) as told:
        while True:
            with pytest.raises(fdnnuq.Pending):
                infer(model, **options)
            for request in model.ask():
                model.tell(request, request.x)
    with pytest.raises(fdnnuq.UnreliableError) as called:
        infer(**options)
    np.testing.assert_array_equal(told.value.result.draws, called.value.result.draws)


class CrankNicolson(fdnnuq.Kernel):
    moves = 0

    def state_size(self, dim):
        return 1

    def propose(self, state, random, w, potential, gradient):
        CrankNicolson.moves += 1
        state[0] = potential
        return 0.6 * w + 0.8 * random.normals(len(w))

    def resume(self, state, random, w, potential, gradient):
        return state[0] - potential


def test_a_kernel_in_python():
    assert_conjugate(infer(kernel=CrankNicolson(), method="full"))
    assert CrankNicolson.moves > 1000


@pytest.mark.parametrize("method", ["state_size", "start", "propose", "resume", "adapt"])
def test_an_exception_in_a_kernel_comes_back(method):
    broken = type("Broken", (CrankNicolson,), {method: lambda *_: 1 / 0})
    with pytest.raises(ZeroDivisionError):
        infer(kernel=broken(), method="full")


def test_gradients_of_a_model_and_a_likelihood():
    likelihood = fdnnuq.CustomLikelihood(
        lambda x, y: -0.5 * (y[0] - 1) ** 2,
        gradient=lambda x, y: (-0.5 * (y[0] - 1) ** 2, [0], 1 - y),
        n_out=1,
    )
    posterior = fdnnuq.infer(
        identity, PRIOR, likelihood, adjoint=lambda x, v: v, method="full", kernel="inf_mala"
    )
    assert_conjugate(posterior)
    assert posterior.stats["adjoints"] > 0


def test_laplace_is_exact_for_a_linear_model():
    result = fdnnuq.laplace(identity, PRIOR, [1.0], 1.0)
    moments = [result.mode, result.outputs, result.centre, result.sd**2, result.covariance[0]]
    np.testing.assert_allclose(np.ravel(moments), [2, 2, 2, 0.5, 0.5], rtol=1e-3)
    assert result.stat("log_evidence") == pytest.approx(-1 - 0.5 * np.log(4 * np.pi), rel=1e-3)
    assert result.draw(2000).mean() == pytest.approx(2, abs=0.07)
