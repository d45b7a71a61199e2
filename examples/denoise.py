"""Remove noise from digits by keeping the components that hold 90% of clean digits' variance."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from fastpca import PCA, plot

train, clean = train_test_split(load_digits().data, random_state=0)
noisy = clean + np.random.default_rng(0).normal(scale=4, size=clean.shape)
pca = PCA(n_components=0.9).fit(train)

print(f"Mean squared error before: {np.mean((noisy - clean) ** 2):.1f}")
print(f"Mean squared error after: {np.mean((pca.denoise(noisy) - clean) ** 2):.1f}")
panels = plot.reconstructions(pca, noisy, (8, 8))
panels[0, 0].set_ylabel("Noisy")
plt.show()
