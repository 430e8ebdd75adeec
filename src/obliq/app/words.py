"""The app's names for the library's arguments. A message that names `keep_all` says “Keep every row” here."""

import ast
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import fields
from typing import Any, get_args

from obliq.cli.agree import LimitFlags, SampleFlags
from obliq.cli.fit import Asked
from obliq.cli.options import Reading, Settings
from obliq.show.text import method_wording

LABELS = {
    "x": "x",
    "y": "y",
    "header": "Header line",
    "rows": "Lines to read",
    "where": "Only rows where",
    "na": "Missing marks",
    "comment": "Comment mark",
    "decimal": "Decimal mark",
    "drop_censored": "Drop cells such as <5",
    "keep_all": "Keep every row",
    "reason": "Omitted points",
    "x_sd": "Error in x",
    "y_sd": "Error in y",
    "corr": "Correlation of errors",
    "lam": "Error ratio λ",
    "mu": "Shared error μ",
    "x_cv": "CV of x",
    "y_cv": "CV of y",
    "sigma": "How many σ",
    "percent": "Errors are percentages",
    "x_cov": "Covariances of x",
    "y_cov": "Covariances of y",
    "xy_cov": "Covariances of x with y",
    "x_upper_limit": "Upper limits on x",
    "x_lower_limit": "Lower limits on x",
    "y_upper_limit": "Upper limits on y",
    "y_lower_limit": "Lower limits on y",
    "resistant": "Resist outliers",
    "log": "Logarithms",
    "omit": "Column of omissions",
    "cluster": "Subject or site",
    "time": "Order in time",
    "through": "Through the point",
    "through_sd": "Errors of that point",
    "slope": "Known slope",
    "level": "Confidence level",
    "rng": "Seed",
    "missing": "Incomplete rows",
    "at": "y at x",
    "read_back": "x from y",
    "observation": "For new readings",
    "reading_sd": "Error of a reading",
    "test_slope": "Test the slope",
    "test_intercept": "Test the intercept",
    "by": "Groups",
    "sample": "Sample id",
    "allowable": "Allowable bias",
    "allowable_percent": "Allowable bias, %",
    "total_error_percent": "Total error, %",
    "exclude": "Exclude by id",
    "within": "Range of x",
    "same_analyte": "One analyte throughout",
    "each_y": "Compare each y with x",
    "spec": "Table of limits",
    "kind": "Kind of row",
    "standard": "Marks a standard",
}

# A method that is not listed goes by its name, with capitals.
_TITLES = {
    "y-on-x": "y on x (least squares)",
    "x-on-y": "x on y",
    "orthogonal": "Orthogonal (major axis)",
    "sma": "SMA (standardised major axis)",
    "ranged-ma": "Ranged major axis",
    "weighted-deming": "Weighted Deming",
    "gls": "GLS (shared errors)",
    "bces": "BCES",
    "intrinsic-scatter": "Intrinsic scatter",
    "repeated-median": "Repeated median",
}

# What the command says of each of these flags serves the app too.
HELP = {
    each.name: get_args(each.type)[1].help.replace(" Repeatable.", "")
    for group in (Reading, Settings, Asked, LimitFlags, SampleFlags)
    for each in fields(group)
}

# The user's own words stand between quotation marks, and are passed over.
_QUOTED = r"""(?<![\w=])'[^']*'(?!\w)|(?<![\w=])"[^"]*"(?!\w)"""
# A refusal may also start with an argument, or name an error, without backticks.
_ERRORS = r"\b(?:[xy]_sd|[xy]_cv|corr|lam|mu)\b"
_BARE = rf"^[a-z_]{{2,}}(?= (?:is|must|has|\(column) )|{_ERRORS}"
_ARGUMENT = re.compile(rf"{_QUOTED}|(\b[Gg]ive )?`([a-z][a-z_]*)(?:=([^`]*))?`|({_BARE})")


def label_of(argument: str) -> str:
    return LABELS.get(argument) or argument.replace("_", " ").capitalize()


def title_of(method: str) -> str:
    return _TITLES.get(method) or method.title()


def method_in_words(method: str, parameters: Mapping[str, Any]) -> str:
    def written(value: Any) -> str:
        if isinstance(value, list | tuple):
            return ", ".join(map(written, value))
        return f"{value:g}" if isinstance(value, float) else str(value)

    given = (label_of(name) + f": {written(value)}" * (value is not True) for name, value in parameters.items())
    return ". ".join([title_of(method), *given])


@contextmanager
def methods_in_words() -> Iterator[None]:
    """For the reports and figures that the library makes."""
    token = method_wording.set(method_in_words)
    try:
        yield
    finally:
        method_wording.reset(token)


def arguments_in(message: str) -> list[str]:
    return [name or bare for _, name, _, bare in _ARGUMENT.findall(message) if name or bare]


def in_words(message: str, labels: Mapping[str, str], *, is_refusal: bool = False) -> str:
    """`labels` are those of the controls on the page. Only a refusal is searched for arguments without backticks."""

    def reworded(found: re.Match[str]) -> str:
        verb, name, written, bare = found.groups()
        if not name:
            is_argument = is_refusal and bare and (bare in labels or re.fullmatch(_ERRORS, bare))
            return f"“{labels.get(bare) or label_of(bare)}”" if is_argument else found[0]
        value: Any = written
        with suppress(ValueError, SyntaxError):
            value = ast.literal_eval(written or "True")
        label = f"“{labels.get(name) or label_of(name)}”"
        value = "none" if value is None else value
        if not (verb and written):
            return f"{verb or ''}{label}" if value is True else f"{label} set to {value}"
        act = f"tick {label}" if value is True else f"set {label} to {value}"
        return act if verb.islower() else act[0].upper() + act[1:]

    return _ARGUMENT.sub(reworded, re.sub(r" In Python, .*|, or [^.]* obliq (fit|plot)(?=\.)", "", message))
