"""Handwritten digits in 2-D and 3-D, and whitened components in front of a classifier."""

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from fastpca import PCA, plot

X, y = load_digits(return_X_y=True)
pca = PCA(3).fit(X)
figure = plt.figure(figsize=(10, 4.5), layout="constrained")
plot.scores(pca, X, y, ax=figure.add_subplot(1, 2, 1))
plot.scores(pca, X, y, (0, 1, 2), ax=figure.add_subplot(1, 2, 2, projection="3d"))

X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)
classifier = make_pipeline(PCA(32, whiten=True), SVC(kernel="rbf")).fit(X_train, y_train)
print(f"Accuracy on held-out digits: {classifier.score(X_test, y_test):.3f}")
plt.show()
