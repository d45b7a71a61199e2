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
truth = neighbours(X)  # as the original index finds them
_, ax = plt.subplots(figsize=(6, 3.5), layout="constrained")
for center in False, True:
    scores = PCA(max(sizes), center=center).fit_transform(X)
    survivors = []
    for size in sizes:
        found = neighbours(scores[:, :size])
        matches = found[:, :, None] == truth[:, None, :]  # each found one against each true one
        shared = matches.sum() / len(queries)
        survivors.append(shared)
        print(f"center={center}, {size} of {dimensions}: {shared:.1f} of {NEIGHBOURS} survive")
    ax.plot(sizes, survivors, "o-", label=f"center={center}")

ax.legend(loc="lower right")
ax.set(xlabel=f"Dimensions kept, of {dimensions}", xticks=sizes)
ax.set(ylabel="Nearest neighbours that survive", ylim=(0, NEIGHBOURS))
plt.show()
