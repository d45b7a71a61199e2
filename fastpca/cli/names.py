"""What outputs call the components and the variables."""

from .. import BasePCA


def component_names(pca: BasePCA) -> list[str]:
    return [f"PC{index + 1}" for index in range(pca.n_components_)]


def variable_names(pca: BasePCA) -> list[str]:
    if hasattr(pca, "feature_names_in_"):
        return list(pca.feature_names_in_)
    return [f"x{index}" for index in range(pca.n_features_in_)]
