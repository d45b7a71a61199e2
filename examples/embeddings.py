"""Compress embeddings, and count how many of each one's nearest neighbours survive.

Name a .npy file with a row for each item. With no argument this downloads GPT-2's token
embeddings: run it as `python -m examples.embeddings`, so that it finds `bench`.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from sklearn.neighbors import NearestNeighbors

from fastpca import PCA

NEIGHBOURS = 10
QUERIES = 1000

if len(sys.argv) > 1:
    X = np.load(sys.argv[1])
else:
    from bench.workloads import gpt2

    X = gpt2()
queries = np.random.default_rng(0).permutation(len(X))[:QUERIES]


def neighbours(vectors: np.ndarray) -> np.ndarray:
    """By cosine similarity. The nearest is the query itself, and is dropped."""
    index = NearestNeighbors(n_neighbors=NEIGHBOURS + 1, metric="cosine").fit(vectors)
    return index.kneighbors(vectors[queries], return_distance=False)[:, 1:]


dimensions = X.shape[1]
sizes = [dimensions // factor for factor in (12, 6, 3, 2) if factor <= dimensions]
pca = PCA(max(sizes)).fit(X)
scores = pca.transform(X)
truth = neighbours(X - pca.mean_)
survivors = []
for size in sizes:
    found = neighbours(scores[:, :size])
    matches = found[:, :, None] == truth[:, None, :]  # each found neighbour against each true one
    shared = matches.sum() / len(queries)
    survivors.append(shared)
    print(f"{size} of {dimensions} dimensions: {shared:.1f} of {NEIGHBOURS} neighbours survive")

_, ax = plt.subplots(figsize=(6, 3.5), layout="constrained")
ax.plot(sizes, survivors, "o-")
ax.set(xlabel=f"Dimensions kept, of {dimensions}", xticks=sizes)
ax.set(ylabel="Nearest neighbours that survive", ylim=(0, NEIGHBOURS))
plt.show()
