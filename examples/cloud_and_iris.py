"""A 2-D cloud with its axes and its rank-1 reconstruction, and iris in 2-D."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_iris

from fastpca import PCA, plot

_, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")

covariance = [[3, 1.2], [1.2, 1]]
cloud = np.random.default_rng(0).multivariate_normal(mean=[3, 1], cov=covariance, size=200)
pca = PCA().fit(cloud)
line = PCA(1).fit(cloud).denoise(cloud)
left.scatter(*cloud.T, s=12, alpha=0.5, label="Data")
left.scatter(*line.T, s=12, label="Rank 1")
for axis, variance in zip(pca.components_, pca.explained_variance_, strict=True):
    tip = pca.mean_ + 2 * np.sqrt(variance) * axis
    left.annotate("", xy=tip, xytext=pca.mean_, arrowprops={"arrowstyle": "->", "linewidth": 2})
left.set(title="Axes, two standard deviations long", aspect="equal", adjustable="datalim")
left.legend()
print(f"One component keeps {pca.explained_variance_ratio_[0]:.1%} of the cloud's variance")

iris = load_iris()
pca = PCA(2).fit(iris.data)
species = iris.target_names[iris.target]
plot.scores(pca, iris.data, species, ax=right)
right.set_title("Iris")
print(f"Two components keep {pca.explained_variance_ratio_.sum():.1%} of iris's variance")
plt.show()
