"""Results as HTML tables, for a notebook."""

from collections.abc import Iterable, Sequence
from html import escape

from obliq.fitting.result import Fit
from obliq.show.equation import equation
from obliq.show.layout import printable
from obliq.show.text import coefficient_rows, comparison_rows, fit_facts, in_clusters, slope_range_sentence
from obliq.studies.which_line import LineComparison


def fit_html(fit: Fit) -> str:
    facts = [f"{label}: {value}" for label, value in fit_facts(fit)]
    return display(equation(fit, fit.x_name, fit.y_name), coefficient_rows(fit), [*facts, *fit.notes])


def comparison_html(comparison: LineComparison) -> str:
    first = next(iter(comparison.fits.values()))
    assumed = ["assumes", *comparison.assumptions.values()]
    rows = [[*row, assumes] for row, assumes in zip(comparison_rows(comparison), assumed, strict=True)]
    title = f"{first.y_name} against {first.x_name}, {comparison.n:,} points{in_clusters(comparison.n_clusters)}"
    return display(title, rows, [slope_range_sentence(comparison), comparison.verdict, *comparison.notes])


def display(title: str, rows: Sequence[Sequence[str]], remarks: Iterable[str]) -> str:
    header, *body = rows
    lines = ["".join(f"<th>{_text(cell)}</th>" for cell in header)]
    lines += [f"<th>{_text(label)}</th>" + "".join(f"<td>{_text(c)}</td>" for c in cells) for label, *cells in body]
    # The classes keep a notebook's MathJax from typesetting a name that holds dollar signs.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><strong>{_text(title)}</strong></p>'
        f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"
        f"<p>{'<br>'.join(map(_text, remarks))}</p></div>"
    )


def _text(text: str) -> str:
    return escape(printable(text))
