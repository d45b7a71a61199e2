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

HEIGHT = 62  # as scikit-learn crops LFW
WIDTH = 47
SUFFIXES = {".jpeg", ".jpg", ".pgm", ".png"}


def read_faces(folder: str) -> np.ndarray:
    """Every image under a folder, in shades of grey from 0 to 1."""
    files = sorted(path for path in Path(folder).rglob("*") if path.suffix.lower() in SUFFIXES)
    if len(files) < 10:
        sys.exit(f"Found {len(files)} images under {folder}, but at least 10 are needed.")
    images = [Image.open(path).convert("L").resize((WIDTH, HEIGHT)) for path in files]
    return np.array(images) / 255


faces = read_faces(sys.argv[1]) if len(sys.argv) > 1 else fetch_lfw_people().images
train, test = train_test_split(faces.reshape(len(faces), -1), test_size=0.1, random_state=0)
pca = PCA(min(200, len(train) - 1)).fit(train)
restored = pca.inverse_transform(pca.transform(test))
kept = 1 - np.sum((test - restored) ** 2) / np.sum((test - pca.mean_) ** 2)
print(f"{pca.n_components_} components restore {kept:.1%} of the variance of held-out faces")

_, axes = plt.subplots(3, 8, figsize=(9, 4.5), layout="constrained")
plot.components(pca, (HEIGHT, WIDTH), count=8, ax=axes[0])
plot.reconstructions(pca, test, (HEIGHT, WIDTH), count=8, ax=axes[1:])
plt.show()
