"""The built-in models: name -> (module:Class, one line for `riskwalk models`). Nothing is imported here."""

FORECASTERS = {
    "sample": ("riskwalk.forecasters.sample:Sample", "Mean and covariance of the window"),
    "ewma": ("riskwalk.forecasters.ewma:EWMA", "Exponentially weighted mean and covariance"),
    "ledoit-wolf": (
        "riskwalk.forecasters.sample:LedoitWolf",
        "The window's covariance, shrunk towards a scaled identity",
    ),
    "vector-ar": (
        "riskwalk.forecasters.vector_ar:VectorAR",
        "Vector autoregression, shrunk when assets are many",
    ),
    "dcc": ("riskwalk.forecasters.dcc.model:DCC", "GARCH variances with dynamic conditional correlation"),
}

STRATEGIES = {
    "mean-variance": (
        "riskwalk.strategies.mean_variance:MeanVariance",
        "Mean less a multiple of variance, maximised",
    ),
    "min-variance": (
        "riskwalk.strategies.mean_variance:MinVariance",
        "The fully invested book of least variance",
    ),
    "top-k": ("riskwalk.strategies.top_k:TopK", "The k best-ranked assets, long-only or against the k worst"),
    "equal-weight": ("riskwalk.strategies.equal_weight:EqualWeight", "The same weight in every listed asset"),
}

#: The default forecaster, and the partner that completes a partial forecast.
DEFAULT_FORECASTER = "ewma"
