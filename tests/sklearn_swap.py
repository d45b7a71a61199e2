"""A pytest plugin that runs scikit-learn's own tests on our classes."""

import pytest
import sklearn.decomposition

import fastpca

sklearn.decomposition.PCA = fastpca.PCA
sklearn.decomposition.TruncatedSVD = fastpca.TruncatedSVD

EXCUSED = {
    "test_sparse_pca_solver_error": "refusal: here every solver takes sparse input",
    "test_n_components_mle_error": "refusal: here every solver takes 'mle'",
    "test_pca_validation": "refusal and wording: here every solver takes 0 to min(n, d) components",
    "test_pca_svd_solver_auto": "private state and choice of solver",
    "test_n_components_none": "deliberate: None keeps min(n, d) components with arpack too",
    "test_pca_score": "deliberate: whitening does not change the score",
    "test_too_many_components[arpack-55]": "refusal: here arpack gives all min(n, d) too",
}


def pytest_collection_modifyitems(items):
    for item in items:
        if reason := EXCUSED.get(item.originalname) or EXCUSED.get(item.name):
            item.add_marker(pytest.mark.skip(reason=reason))
