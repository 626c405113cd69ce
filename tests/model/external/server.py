"""Models on the real UM-Bridge server, which listens on the loopback socket given as stdin."""

import ctypes
import math
import signal
import socket
import threading

import umbridge
from aiohttp import web


class Base(umbridge.Model):
    def get_input_sizes(self, config):
        return [1]

    def get_output_sizes(self, config):
        return [1]

    def supports_evaluate(self):
        return True


class Blocks(Base):
    """Two input vectors, (a, b) and (c), and two output vectors."""

    def get_input_sizes(self, config):
        return [2, 1]

    def get_output_sizes(self, config):
        return [1, config.get("powers", 2)]

    def __call__(self, parameters, config):
        (a, b), (c,) = parameters
        assert all(isinstance(value, float) for value in (a, b, c))
        return [[a * b * c], [a + c ** (k + 1) for k in range(config.get("powers", 2))]]

    def supports_gradient(self):
        return True

    def gradient(self, out_wrt, in_wrt, parameters, sens, config):
        (a, b), (c,) = parameters
        if out_wrt == 0:
            return [[sens[0] * b * c, sens[0] * a * c], [sens[0] * a * b]][in_wrt]
        return [[sum(sens), 0], [sum(s * (k + 1) * c**k for k, s in enumerate(sens))]][in_wrt]


class Fragile(Base):
    def __call__(self, parameters, config):
        return [[[math.nan, -math.inf, None, 3.5][int(parameters[0][0])]]]


class Together(Base):
    barrier = threading.Barrier(4, timeout=60)

    def __call__(self, parameters, config):
        self.barrier.wait()
        return parameters


PR_SET_PDEATHSIG = 1
ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)

# Left to itself, serve_models listens on every interface.
run_app = web.run_app
web.run_app = lambda app, **_: run_app(app, sock=socket.socket(fileno=0), print=None)
umbridge.serve_models([Blocks("blocks é"), Fragile("fragile"), Together("together")], max_workers=4)
