"""Eigenfaces, and held-out faces restored from 200 numbers each.

With no argument this downloads Labeled Faces in the Wild. Or name a folder of aligned faces.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image
from sklearn.datasets import fetch_lfw_people
from sklearn.model_selection import train_test_split

from fastpca import PCA, plot

SHAPE = 62, 47  # as scikit-learn crops LFW

if len(sys.argv) > 1:
    kinds = ".jpeg", ".jpg", ".pgm", ".png"
    files = sorted(path for path in Path(sys.argv[1]).rglob("*") if path.suffix.lower() in kinds)
    if len(files) < 10:
        sys.exit(f"Found {len(files)} images under {sys.argv[1]}, but at least 10 are needed.")
    faces = np.array([Image.open(path).convert("L").resize(SHAPE[::-1]) for path in files]) / 255
else:
    faces = fetch_lfw_people().images

train, test = train_test_split(faces.reshape(len(faces), -1), test_size=0.1, random_state=0)
pca = PCA(min(200, len(train) - 1)).fit(train)
restored = pca.inverse_transform(pca.transform(test))
kept = 1 - np.sum((test - restored) ** 2) / np.sum((test - pca.mean_) ** 2)
print(f"{pca.n_components_} components restore {kept:.1%} of the variance of held-out faces")

_, axes = plt.subplots(3, 8, figsize=(9, 4.5), layout="constrained")
plot.components(pca, SHAPE, count=8, ax=axes[0])
plot.reconstructions(pca, test, SHAPE, count=8, ax=axes[1:])
plt.show()
