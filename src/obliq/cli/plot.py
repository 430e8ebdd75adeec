"""obliq plot"""

from pathlib import Path
from typing import Annotated

from obliq.cli.figure import FIGURE_SUFFIXES, write_figure
from obliq.cli.method_flags import MethodChoice
from obliq.cli.options import InputFile, Settings, columns_of, option
from obliq.cli.output import check_output, say_notes
from obliq.cli.terms import flag_name
from obliq.errors import ObliqError
from obliq.studies.figures import WITHOUT_METHOD, study_figure

EXAMPLES = [
    "obliq plot assay.csv -o lines.png",
    "obliq plot assay.csv -x serum -y plasma --method deming --lam 2 -o fit.pdf",
    "obliq plot assay.csv --kind projections --method oblique --direction -2 -o projections.svg",
    "obliq plot assay.csv --kind error-ratio -o ratio.png",
]

_KINDS = ("lines", "fit", "band", "residuals", "projections", "diameters", "sheared", "error-ratio")
_WITH_INTERVAL = ("fit", "band", "error-ratio")
_KIND_HELP = f"{', '.join(_KINDS)}. The default is fit with --method, and lines without."


def command(
    source: InputFile,
    choice: MethodChoice,
    settings: Settings,
    output: Annotated[Path, option("The figure to write: .png, .svg or .pdf.", "-o", "--output", metavar="FILE")],
    kind: Annotated[str | None, option(_KIND_HELP, metavar="NAME", choices=_KINDS)] = None,
) -> None:
    """Draw the three classical lines or, with --method, one fit with its band and residuals."""
    check_output(output, source.file, FIGURE_SUFFIXES)
    method = choice.build()
    kind = _check_kind(kind, method is not None, settings)
    table, x, y = source.open(*columns_of(settings), *choice.columns)
    keywords = settings.keywords()
    keywords.setdefault("interval", "auto" if kind in _WITH_INTERVAL else None)
    study = study_figure(kind, x, y, method, data=table, **keywords)

    from obliq.show.figures.kinds import draw
    from obliq.show.figures.page import offscreen_axes

    write_figure(draw(study, offscreen_axes), output, study.cloud.name("x") + study.cloud.name("y"))
    notes = study.notes
    if dropped := study.cloud.sample.provenance.n_dropped:
        notes.append(f"{dropped:,} incomplete {'row was' if dropped == 1 else 'rows were'} dropped.")
    if omitted := study.cloud.sample.provenance.n_omitted:
        notes.append(f"{omitted:,} {'row was' if omitted == 1 else 'rows were'} omitted from the fit.")
    say_notes(notes)


def _check_kind(given: str | None, has_method: bool, settings: Settings) -> str:
    kind = ("fit" if has_method else "lines") if given is None else given.casefold().replace("_", "-")
    if kind not in _KINDS:
        raise ObliqError(f"There is no figure {given!r}. Choose --kind from {', '.join(_KINDS)}.")
    if has_method and kind == "lines":
        raise ObliqError("--kind lines always draws the same three lines. Leave out --method, or choose --kind fit.")
    if not has_method and kind not in WITHOUT_METHOD:
        raise ObliqError(f"--kind {kind} draws one line. Choose it with --method, such as orthogonal.")
    for name in ("cluster", "time", "interval", "level", "resamples", "rng"):
        if kind not in _WITH_INTERVAL and getattr(settings, name) != getattr(Settings(), name):
            raise ObliqError(
                f"The {kind} figure has no band, so {flag_name(name)} has no meaning. "
                f"Leave it out, or choose --kind from {', '.join(_WITH_INTERVAL)}."
            )
    return kind
