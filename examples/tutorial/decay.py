import arviz
import matplotlib.pyplot as plt
import numpy as np

import fdnnuq

t, data = np.arange(5), [2.03, 1.18, 0.77, 0.41, 0.30]
prior = {"start": fdnnuq.Normal(2, 1), "rate": fdnnuq.Uniform(0, 2)}
posterior = fdnnuq.infer(lambda x: x[0] * np.exp(-x[1] * t), prior, data, noise_sd=0.05)
arviz.plot_trace(posterior.to_arviz())
plt.savefig("decay.png")
