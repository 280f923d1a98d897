"""The built-in models: name -> (module:Class within its folder, one line for `riskwalk models`)."""

FORECASTERS = {
    "blend": ("blend.model:Blend", "A pooled variance regression with cleaned, mixed correlations"),
    "dcc": ("dcc.model:DCC", "GARCH variances with dynamic conditional correlation"),
    "sample": ("sample:Sample", "Mean and covariance of the window"),
    "ewma": ("ewma:EWMA", "Exponentially weighted mean and covariance"),
    "ledoit-wolf": ("sample:LedoitWolf", "The window's covariance, shrunk towards a scaled identity"),
    "vector-ar": ("vector_ar:VectorAR", "Vector autoregression, shrunk when assets are many"),
    "cm-iewma": ("cm_iewma:CMIEWMA", "Iterated EWMAs, combined by their recent likelihood"),
    "factor": ("factor:Factor", "Statistical factors, and industry factors where groups are given"),
    "har": ("har:HAR", "Heterogeneous autoregression of each variance"),
    "estimator": ("estimator:Estimator", "Any skfolio or scikit-learn covariance estimator"),
    "glam": ("glam:GLAM", "Neural: prices, untagged news and a company graph, as a correction to blend"),
}

STRATEGIES = {
    "mean-variance": (
        "mean_variance:MeanVariance",
        "Mean less a multiple of variance, maximised",
    ),
    "min-variance": (
        "mean_variance:MinVariance",
        "The fully invested book of least variance",
    ),
    "top-k": ("top_k:TopK", "The k best-ranked assets, long-only or against the k worst"),
    "equal-weight": ("equal_weight:EqualWeight", "The same weight in every listed asset"),
}

#: The default forecaster, and the partner that completes a partial forecast.
DEFAULT_FORECASTER = "blend"
DEFAULT_STRATEGIES = ("mean-variance", "min-variance", "top-k", "equal-weight")
