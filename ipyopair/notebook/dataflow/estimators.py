"""What kind of estimator a call makes, going by its name."""

import ast
import re

from ipyopair.notebook.dataflow import syntax
from ipyopair.notebook.dataflow.rows import Estimator, Thing, flatten

# Encoders of categories and steps that work row by row learn nothing that matters.
_KINDS = {
    "feature selection": r"Select(KBest|Percentile|FromModel|F[dpw][re])|RFE(CV)?|\w+Selector",
    "target encoding": r"(Target|CatBoost|LeaveOneOut|WOE)Encoder",
    "projection": r"\w*PCA|TruncatedSVD|NMF|FastICA|LinearDiscriminantAnalysis|LDA",
    "scaling": r"\w+Scaler|(Power|Quantile)Transformer|KBinsDiscretizer",
    "column filter": r"VarianceThreshold",
    "imputation": r"\w*Imputer",
    "vectorising": r"(Count|Tfidf)Vectorizer|TfidfTransformer",
}
_PIPELINES = re.compile(r"\w*Pipeline|ColumnTransformer|FeatureUnion|make_(pipeline|union|col\w+)")
_CONTAINERS = ("DataFrame", "Series", "Tensor", "FloatTensor", "LongTensor", "TensorDataset")


def estimator_made(call: ast.Call, arguments: tuple[Thing, ...]) -> Estimator | None:
    name = syntax.called_name(call)
    if _PIPELINES.fullmatch(name):
        kinds = {each.kind for each in flatten(arguments) if isinstance(each, Estimator)}
        return Estimator(name, next((kind for kind in _KINDS if kind in kinds), ""))
    if not name[:1].isupper() or name in _CONTAINERS:
        return None
    kind = next((kind for kind, names in _KINDS.items() if re.fullmatch(names, name)), "")
    return Estimator(name, "" if _is_fixed(call) else kind)


def _is_fixed(call: ast.Call) -> bool:
    """Whether an imputer or a vectoriser is told what it would otherwise learn."""
    if syntax.called_name(call) == "CountVectorizer":
        return syntax.keyword(call, "vocabulary") is not None
    return syntax.constant(syntax.keyword(call, "strategy")) == "constant"
