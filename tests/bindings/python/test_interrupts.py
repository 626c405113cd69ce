"""Ctrl-C ends any long call within a second, also where C calls no Python."""

import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import fdnnuq

rng = np.random.default_rng(44)


def interrupt(function, *arguments, after=0.2, **options):
    timer = threading.Timer(after, os.kill, (os.getpid(), signal.SIGINT))
    began = time.monotonic()
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            function(*arguments, **options)
    finally:
        timer.cancel()
    assert time.monotonic() - began < after + 1


def wait_for_the_library(seconds):
    for thread in threading.enumerate():
        if thread.name == "fdnnuq":
            thread.join(seconds)
            assert not thread.is_alive()


def test_case_44_a_large_field():
    interrupt(fdnnuq.Field, rng.uniform(size=(400_000, 2)), 0.05, modes=500)
    wait_for_the_library(1)  # the work has stopped too


def test_one_long_step_of_linear_algebra():
    interrupt(fdnnuq.POD, rng.normal(size=(1600, 1600)), rank=1600, after=0.3)
    wait_for_the_library(120)


def test_many_solves_of_a_compiled_model():
    model = fdnnuq.DiffusionReaction()
    interrupt(model, np.ones((10_000, 2)))
    points = rng.uniform(0.5, 2, size=(7, 2))
    np.testing.assert_array_equal(model(points), [model(point) for point in points])


def test_an_executable_outside_a_run(tmp_path):
    model = fdnnuq.CommandModel(["sh", "-c", f"echo $$ > '{tmp_path}/pid'; exec sleep 100"], 1, 1)
    interrupt(model, [1], after=0.5)
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)
    interrupt(model.dry_run, [1])


def test_a_save_that_is_interrupted_replaces_nothing(tmp_path):
    labels = [f"p{i}" for i in range(50_000)]
    posterior = fdnnuq.Posterior.from_draws(rng.normal(size=(1, 4, len(labels))), labels)
    (path := tmp_path / "run.nc").touch()
    interrupt(posterior.write, path)
    wait_for_the_library(10)
    assert [each.stat().st_size for each in tmp_path.iterdir()] == [0]


def test_python_exits_cleanly_after_it_has_left_a_call():
    script = """import os, signal, threading, numpy as np, fdnnuq
snapshots = np.random.default_rng(0).normal(size=(3000, 3000))
threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    fdnnuq.POD(snapshots, rank=3000)
except KeyboardInterrupt:
    print("left")"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "left\n", "")
