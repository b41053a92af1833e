"""Does gene expression predict a label, how well, by which genes, and what is a new sample?"""

__version__ = "0.1.0"

from importlib import import_module
from typing import Any

# Names load on first use, so that `--help` does not wait for pandas, nor `predict` for numba.
_MODULES = {
    "base.errors": ["InputError"],
    "data.dataset": ["Dataset"],
    "data.reading": ["read_expression"],
    "data.example": ["load_example"],
    "models.preprocess": ["Preprocessor"],
    "models.metagenes": ["Metagenes"],
    "models.thinning": ["ThinnedEnsemble"],
    "models.rankers": ["roc_score", "s2n_score"],
    "models.bayes": ["BinnedNaiveBayes"],
    "models.bagging": ["FSClassifier", "SelectBagging"],
    "models.boosting": ["SelectBoosting"],
    "models.survival_boosting": ["SelectBoostingSurvival"],
    "outcomes.survival_metrics": ["survival_array"],
    "models.iffs": ["IFFSClassifier"],
    "models.methods": ["make_model"],
    "models.store": ["load_model", "save_model"],
    "report.plots": """plot_calibration plot_cohorts plot_comparison plot_confusion plot_heatmap
        plot_panel plot_panel_calls plot_pca plot_permutations plot_roc plot_signature
        plot_thinning plot_transfer""".split(),
    "report.clinical_plots": """plot_contributions plot_decision_curve plot_placement
        plot_survival""".split(),
    "workflows.inspect": ["inspect"],
    "workflows.evaluate": ["evaluate"],
    "workflows.train": ["train"],
    "workflows.predict": ["predict"],
    "papers.reproduce": ["reproduce_bosio", "reproduce_dittman"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
