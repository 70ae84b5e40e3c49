"""`leakage`: something that was fitted has seen the rows that it is judged on."""

import ast
import re
from dataclasses import replace

from ipyopair.notebook.checks.problem import Problem
from ipyopair.notebook.dataflow import syntax
from ipyopair.notebook.dataflow.estimators import estimator_made
from ipyopair.notebook.dataflow.outline import Outline
from ipyopair.notebook.dataflow.rows import (
    Columns,
    Data,
    Estimator,
    Fit,
    Rows,
    Thing,
    data_in,
    derived,
    role_of,
)
from ipyopair.notebook.dataflow.steps import Step
from ipyopair.notebook.dataflow.walker import Walker

# These use the target, so they spoil even a cross-validation within the training rows.
_GRAVE = ("feature selection", "target encoding", "resampling")
_FOLDS = "KFold|Split$|^Leave"
_VALIDATIONS = ("cross_val_score", "cross_validate", "cross_val_predict")
_SCALING_FUNCTIONS = ("scale", "minmax_scale", "robust_scale", "zscore")
_FEATURE_SCORES = re.compile(r"(?:mutual_info|f)_(?:classif|regression)|chi2")
_STATISTICS = ("mean", "median", "mode", "std", "min", "max", "nanmean", "nanmedian", "nanstd")
_OPERATORS = {"sub": ast.Sub, "subtract": ast.Sub, "div": ast.Div, "divide": ast.Div}
_SCALES_BY: dict[type, str] = {ast.Sub: "mean|median", ast.Div: "std|max - min"}
_CONCATENATIONS = ("concat", "concatenate", "vstack", "append")
_SUBSETS = ("sample", "head", "tail", "query", "take", "filter", "get_group")
_FITTED_ON_PURPOSE = "Calib|Isotonic|TSNE|UMAP|Importance|Explainer|Threshold|Conformal|partial_fit"
_TAKE_ROWS = ("fit", "fit_transform", "transform", "train_test_split")
_LABELS = re.compile(r"^y|y$|label|target", re.I)
_JUDGING = ("predict", "predict_proba", "score", "evaluate", "decision_function")
_INCLUDES = "is fitted on data that includes the {} rows"
_METRICS = re.compile(r"score|error|loss|acc|report|matrix|curve|auc|eval|^r?m[sa]e$|^mean$", re.I)


class Leakage(Walker):
    """Given the cells in order, it follows their data from one to the next."""

    def __init__(self) -> None:
        super().__init__()
        self._fitted: dict[Thing, Fit] = {}
        self._predicted_by: dict[Rows, Fit | None] = {}  # with the fit, if it saw the rows
        self._texts: dict[Columns, Data] = {}
        self._drawn_from: dict[Rows, Rows] = {}  # for what `train_test_split` held out
        self._has_training_rows = False
        self._found: list[Problem] = []

    def check(self, step: Step, outline: Outline) -> list[Problem]:
        self._outline, self._found = outline, []
        self.walk(step)
        return self._found

    def call(self, node: ast.Call, owner: Thing, arguments: tuple[Thing, ...]) -> Thing:
        name = syntax.called_name(node)
        if name in _TAKE_ROWS and not isinstance(owner, Data):
            arguments = tuple(map(self._as_rows, arguments[:1])) + arguments[1:]
        given = data_in(arguments)
        data = given[0] if given else None
        if _METRICS.search(name):
            self._score(data_in((owner, arguments)), node.lineno)
        if name == "train_test_split" and given:
            return self._train_test_split(node, given)
        if name in _VALIDATIONS and (rows := data_in(arguments[1:])):
            self._validate(rows[0], "cross-validation", node.lineno)
            return Data()
        if name == "split" and given and re.search(_FOLDS, getattr(owner, "name", "")):
            self._validate(given[0], "cross-validation", node.lineno)
            return Data()
        if isinstance(owner, Estimator | Data) and (used := self._use(node, owner, given)):
            return used
        if estimator := estimator_made(node, arguments):
            return estimator
        if isinstance(owner, Data) and name not in _SCALING_FUNCTIONS:
            return self._on_data(node, owner, arguments)
        if name in _SCALING_FUNCTIONS and data:
            return self._scale(name, data, node)
        if _FEATURE_SCORES.fullmatch(name) and data:
            return Data(learned=self._fit(name, "feature selection", data, node))
        if name == "resample" and data:
            return self._oversample(node, data) if syntax.keyword(node, "n_samples") else data
        if name in _CONCATENATIONS and given and not _across_columns(node):
            return _concatenated(given)
        if name in _STATISTICS and data:
            return self._on_data(node, data, ())
        if name == "where" and node.args and syntax.asks_missing(node.args[0]):
            statistic, rest = _learned(arguments[1:2]), derived(arguments)
            return self.filled(rest, statistic, node.lineno) if statistic and rest else rest
        if name == "int" and _learned(arguments):
            return data
        columns = [each for each in (owner, *arguments[:1]) if isinstance(each, Columns)]
        if columns and name in ("list", "tolist", "difference", "drop"):
            return Columns(learned=columns[0].learned)
        return None if name in ("len", "int", "range") else derived(arguments) or Data()

    def _as_rows(self, thing: Thing) -> Thing:
        """A list of strings that is fitted on or split holds texts, not the names of columns."""
        return self._texts.setdefault(thing, Data()) if isinstance(thing, Columns) else thing

    def _use(self, node: ast.Call, owner: Estimator | Data, given: list[Data]) -> Thing:
        """What an estimator's method gives; None if this is not such a method."""
        method, fit = syntax.called_name(node), self._fitted.get(owner)
        if method == "get_support" or (method == "get_feature_names_out" and fit):
            return Columns(learned=fit)
        if method in ("set_output", "set_params"):
            return owner
        if not given:
            return None
        data, line = given[0], node.lineno
        if method in ("fit_resample", "fit_sample"):
            return (self._oversample(node, data, getattr(owner, "name", "")),) * 2
        if method in ("fit", "fit_transform", "partial_fit"):
            fit = self._learn(node, owner, given)
            return self._apply(fit, data, line) if method == "fit_transform" else owner
        if method == "transform" and (fit or isinstance(owner, Estimator)):
            return self._apply(fit, data, line)
        if method in _JUDGING:
            return self._predict(fit, data, node)
        return Data(data.rows) if method == "inverse_transform" else None

    def _predict(self, fit: Fit | None, data: Data, node: ast.Call) -> Data:
        """A last fit on all rows may predict any of them. Only a score of that misleads."""
        predictions = Data(data.rows.subset())
        has_seen = fit and self._has_seen(fit, data.rows)
        self._predicted_by[predictions.rows] = fit if has_seen else None
        if _METRICS.search(syntax.called_name(node)):
            self._score([predictions], node.lineno)
        return predictions

    def _has_seen(self, fit: Fit, rows: Rows) -> bool:
        whole = self._whole_of(rows) if rows.role in ("validation", "test") else None
        if whole and fit.rows.holds(whole):
            return True
        return rows.is_held_out and fit.rows.spans_split and fit.rows.holds(rows)

    def _whole_of(self, rows: Rows) -> Rows | None:
        """The rows that these were held out from by `train_test_split`."""
        return next(filter(None, map(self._drawn_from.get, (rows, *rows.within))), None)

    def _score(self, given: list[Data], line: int) -> None:
        for data in given:
            for rows in (data.rows, *data.rows.within):
                if fit := self._predicted_by.get(rows):
                    self._report(fit, _INCLUDES.format(rows.role), line)

    def _learn(self, node: ast.Call, owner: Estimator | Data, given: list[Data]) -> Fit | None:
        estimator = owner if isinstance(owner, Estimator) else Estimator("")
        name = estimator.name or syntax.root_name(node.func, through_calls=True)
        earlier = self._fitted.pop(owner, None)
        if name.endswith("SearchCV") and len(node.args) + len(node.keywords) > 1:
            self._validate(given[0], "cross-validation", node.lineno)
        on_purpose = re.search(_FITTED_ON_PURPOSE, f"{name}.{syntax.called_name(node)}")
        # A line through the true and the predicted targets is only for a plot.
        first = syntax.root_name(node.args[0], through_calls=True) if node.args else ""
        is_supervised = len(given) > 1 and not on_purpose and not first.lower().startswith("y_")
        if any(each.rows in self._predicted_by for each in given[:2]):
            return None  # it imitates another model, or examines or blends its predictions
        if not (self.is_sure and (estimator.kind or is_supervised)):
            return None
        fit = self._fitted[owner] = Fit(name, estimator.kind, given[0].rows, self.step, node.lineno)
        if fit.rows.is_held_out and self._has_training_rows:
            # Test rows are often projected only to be plotted, and halves may swap their roles.
            is_plot = fit.kind == "projection" and not (earlier and earlier.rows.role == "train")
            if not is_plot and (fit.kind or fit.rows.is_named):
                self._report(fit, "is fitted on the test rows", node.lineno)
        elif fit.kind and earlier and self._validates(fit.rows, earlier.rows):
            self._report(fit, "is fitted again on the validation rows", node.lineno)
        return fit

    def _validates(self, rows: Rows, training: Rows) -> bool:
        has_roles = (training.role, rows.role) == ("train", "validation")
        return has_roles and self._whole_of(rows) in training.within

    def _on_data(self, node: ast.Call, data: Data, arguments: tuple[Thing, ...]) -> Thing:
        name, result = syntax.called_name(node), derived((data, arguments))
        chosen = next((each for each in arguments if isinstance(each, Columns)), Columns())
        if name == "transform" and chosen.names and chosen.names[0] in _STATISTICS:
            name = chosen.names[0]
        if name == "apply" and node.args and syntax.last_word(node.args[0]) in _SCALING_FUNCTIONS:
            return self._scale(syntax.last_word(node.args[0]), data, node)
        if name in _OPERATORS and arguments:
            return self._combine(_OPERATORS[name], data, arguments[0], node.lineno)
        if name == "idxmax" and ".value_counts(" in ast.unparse(node.func):
            name = "mode"
        if name in _STATISTICS and not (data.learned or _across_columns(node)):
            return Data(learned=self._fit(name, "", data, node))
        if name in ("rolling", "expanding", "ewm"):  # their statistics look only backwards
            return Data()
        if name in ("corr", "corrwith"):
            return Data(learned=self._fit(name, "feature selection", data, node))
        if name in ("fillna", "fill_null", "replace") and (learned := _learned(arguments)):
            result = self.filled(data, learned, node.lineno)
        elif name == "drop" and chosen.names:
            kept = frozenset(fit for fit in data.fits if fit[1] not in chosen.names)
            result = replace(data, fits=kept)
        elif name == "sample" and syntax.constant(syntax.keyword(node, "replace")):
            result = self._oversample(node, data)
        elif name in _SUBSETS or (name == "drop" and data_in(arguments[:1])):
            result = replace(data, rows=data.rows.subset())
        elif name == "append" and data_in(arguments):
            result = _concatenated(data_in((data, arguments)))
        match node.func:
            case ast.Attribute(ast.Name()) if syntax.is_in_place(node):
                self.change(data, result)
            case ast.Attribute(part) if syntax.is_in_place(node):
                self.assign(part, result)
        return result

    def arithmetic(self, node: ast.BinOp | ast.AugAssign, left: Thing, right: Thing) -> Thing:
        return self._combine(type(node.op), left, right, node.lineno)

    def _combine(self, operator: type, left: Thing, right: Thing, line: int) -> Thing:
        if isinstance(left, Columns):
            return Columns()
        if operator is ast.Div and left is None and (divisor := _learned(right)):
            return Data(learned=replace(divisor, name="mix"))
        if not (isinstance(left, Data) and isinstance(right, Data) and right.learned):
            return derived((left, right))
        if left.learned:
            is_range = (left.learned.name, right.learned.name) == ("max", "min")
            return Data(learned=replace(left.learned, name="max - min" if is_range else "mix"))
        scales = _SCALES_BY.get(operator)
        is_scaled = any(fit.kind == "scaling" and fit.step is self.step for fit, _ in left.fits)
        if scales and re.search(scales, right.learned.name) and not is_scaled:
            return self._apply(replace(right.learned, kind="scaling"), left, line)
        return left

    def filled(self, data: Data, statistic: Fit, line: int) -> Data:
        return self._apply(replace(statistic, kind="imputation"), data, line)

    def _scale(self, name: str, data: Data, node: ast.Call) -> Data:
        if _across_columns(node):
            return data
        return self._apply(self._fit(name, "scaling", data, node), data, node.lineno)

    def chosen(self, data: Data, columns: Columns, line: int) -> Data:
        if columns.names:
            fits = frozenset(each for each in data.fits if each[1] in ("", *columns.names))
            return replace(data, fits=fits)
        return self._apply(columns.learned, data, line)

    def fit_of(self, estimator: Thing) -> Fit | None:
        return self._fitted.get(estimator)

    def split_off(self, part: Data, line: int) -> None:
        self._has_training_rows |= part.rows.role == "train"
        if part.rows.role:
            for fit in _seen_by(part):
                was_split = "train" in fit.rows.parts and len(fit.rows.parts) > 1
                if was_split and (fit.kind in _GRAVE or not fit.rows.role):
                    self._report(fit, self._before("the split", line), line)

    def _train_test_split(self, node: ast.Call, given: list[Data]) -> Thing:
        whole, names = given[0].rows, self.receivers(node)[:2]
        if "_" in names and not any(map(role_of, names)):  # it only draws a sample
            rows = [whole.subset()] * 2
        else:
            is_test = "test" in map(role_of, names) or not self._has_test_labels(whole)
            self._validate(
                given[0], "the split", node.lineno, strictly=is_test and whole.role == "train"
            )
            rows = [whole.subset("train"), whole.subset("validation" if whole.role else "test")]
            self._drawn_from[rows[1]], self._has_training_rows = whole, True
        return tuple(Data(part, data.fits) for data in given[: len(node.args)] for part in rows)

    def _has_test_labels(self, rows: Rows) -> bool:
        """Whether a test score can follow. In a competition, the test rows come with no labels."""
        if not (rows.within and rows.within[-1].parts - {"train"}):
            return False
        labels = (name for name in self.names if _LABELS.search(name))
        return "test" in map(role_of, labels) or not {*rows.within}.isdisjoint(
            self._drawn_from.values()
        )

    def _validate(self, data: Data, how: str, line: int, *, strictly: bool = False) -> None:
        for fit in _seen_by(data):
            if strictly or fit.kind in _GRAVE or not fit.rows.role:
                self._report(fit, self._before(how, line), line)

    def _fit(self, name: str, kind: str, data: Data, node: ast.Call) -> Fit:
        return Fit(name, kind, data.rows if self.is_sure else Rows(), self.step, node.lineno)

    def _oversample(self, node: ast.Call, data: Data, name: str = "") -> Data:
        if not self.is_sure or syntax.constant(syntax.keyword(node, "replace")) is False:
            return data
        fit = self._fit(name or syntax.called_name(node), "resampling", data, node)
        return self._apply(fit, data, node.lineno)

    def _apply(self, fit: Fit | None, data: Data, line: int) -> Data:
        if not (fit and fit.kind and fit.rows.holds(data.rows)):
            return data
        is_seen_test = data.rows.role == "test" and self._has_seen(fit, data.rows)
        if is_seen_test or (data.rows.role and fit.rows.spans_split):
            self._report(fit, _INCLUDES.format("test"), line)
        return Data(data.rows, data.fits | {(fit, "")})

    def _before(self, event: str, line: int) -> str:
        where = f"{self._outline.label(self.step)}, line {line}"
        return f"is fitted before {event} in {where}, on rows that are then held out"

    def _report(self, fit: Fit, what: str, line: int) -> None:
        if fit.kind == "resampling":
            fix = "Split first and resample the training rows only (in folds: imblearn's Pipeline)."
        elif "cross-validation" in what:
            fix = "Put it in a Pipeline with the model, and cross-validate that on the raw data."
        elif fit.kind:
            fix = "Fit it on the training rows only, and apply that same fit to the test rows."
        else:
            fix = "Fit it on the training rows only."
        title = f"The {fit.kind or 'model'} (`{fit.name}`)"
        score = "validation" if "validation rows" in what else "test"
        message = f"{title} {what}, so the {score} score cannot be trusted."
        subject = fit.step.key, fit.kind, fit.name
        self._found.append(
            Problem(
                "leakage", "high", fit.step, fit.line, message, fix, subject, [(self.step, line)]
            )
        )


def _seen_by(data: Data) -> list[Fit]:
    """The fits behind this data that saw its rows, in the order of their lines."""
    fits = {fit for fit, _ in data.fits if fit.kind == "resampling" or fit.rows.holds(data.rows)}
    return sorted(fits, key=lambda fit: (fit.line, fit.kind))


def _learned(thing: Thing) -> Fit | None:
    """The first statistic among these things."""
    return next((each.learned for each in data_in(thing) if each.learned), None)


def _concatenated(pieces: list[Data]) -> Data:
    fits = frozenset().union(*(piece.fits for piece in pieces))
    return Data(Rows.joined(piece.rows for piece in pieces), fits)


def _across_columns(node: ast.Call) -> bool:
    return syntax.constant(syntax.keyword(node, "axis")) in (1, "columns")
