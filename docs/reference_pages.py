"""A Sphinx extension that writes the API reference from the public names, and the command reference from the flags."""

import inspect
import re
from collections import defaultdict
from pathlib import Path

import typer.main

import obliq
import obliq.testing
from obliq.cli.app import application

EXTENDING = ("Method", "Estimate", "Influence", "Line", "Sample", "parameter")


def api_sections():
    """The title of each page, and the dotted names and objects on it."""
    public = {f"obliq.{name}": getattr(obliq, name) for name in obliq.__all__ if name != "plot"}
    extending = {f"obliq.{name}": public.pop(f"obliq.{name}") for name in EXTENDING}
    classes = {name: each for name, each in public.items() if inspect.isclass(each)}
    methods = {name: each for name, each in classes.items() if issubclass(each, obliq.Method)}
    return {
        "Functions": {name: each for name, each in public.items() if name not in classes},
        "Methods": methods,
        "Results and other classes": {name: each for name, each in classes.items() if name not in methods},
        "Figures": {f"obliq.plot.{name}": getattr(obliq.plot, name) for name in obliq.plot.__all__},
        "Extending obliq": extending | {"obliq.testing.check_method": obliq.testing.check_method},
        "scikit-learn": {"obliq.sklearn.ObliqRegressor": obliq.sklearn.ObliqRegressor},
    }


def api_page(title, objects):
    lines = [
        title,
        "=" * len(title),
        "",
        ".. currentmodule:: obliq",
        "",
        ".. autosummary::",
        "   :signatures: none",
        "",
    ]
    lines += [f"   {name.removeprefix('obliq.')}" for name in objects]
    for name, each in objects.items():
        lines += ["", f".. auto{'class' if inspect.isclass(each) else 'function'}:: {name}"]
        # What a method inherits is for the package to call, and is shown once, under Method.
        if title == "scikit-learn":
            lines += ["   :members: fit, predict"]
        elif inspect.isclass(each) and title != "Methods":
            lines += ["   :members:", "   :inherited-members: BaseException, tuple"]
    return "\n".join(lines)


def as_markdown(text):
    """Help is plain text, in which a mark such as < or * means itself. Flags are set as code."""
    escaped = re.sub(r"([\\<>*_|\[\]`])", r"\\\1", " ".join(text.split()))
    return re.sub(r"(?<![\w-])--?[a-z][a-z-]*", r"`\g<0>`", escaped)


def flag_row(usage, meaning):
    usage = usage.removesuffix(" <str>").replace("|", "\\|")
    return f"| `{usage}` | {as_markdown(meaning)} |"


def command_page(name, command):
    examples = "\n".join(command.epilog.split("\n\n")[1:])
    parts = [f"# obliq {name}", *map(as_markdown, command.help.split("\n\n")), f"```sh\n{examples}\n```"]
    context, panels = typer.Context(command), defaultdict(list)
    for flag in command.params:
        if record := flag.get_help_record(context):
            panels[flag.rich_help_panel or "Options"].append(flag_row(*record))
    for panel, rows in panels.items():
        parts += [f"## {panel}", "\n".join(["| Flag | Meaning |", "|---|---|", *rows])]
    return "\n\n".join(parts)


def write_pages(app):
    pages = {}
    for number, (title, objects) in enumerate(api_sections().items(), 1):
        pages[f"api-{number}-{title.split()[0].lower()}.rst"] = api_page(title, objects)
    for name, command in typer.main.get_command(application()).commands.items():
        pages[f"obliq-{name}.md"] = command_page(name, command)
    folder = Path(app.srcdir) / "generated"
    folder.mkdir(exist_ok=True)
    for old in folder.iterdir():
        old.unlink()
    for name, text in pages.items():
        (folder / name).write_text(text + "\n", "utf-8")


def hide_arguments_of_results(app, kind, name, documented, options, signature, returned):
    """A class whose docstring has no parameters is not for the user to call, and its fields are listed below it."""
    if kind == "class" and signature and "\nParameters\n" not in inspect.getdoc(documented):
        return "", None
    return None


def set_dashes(app, kind, name, documented, options, lines):
    """Napoleon puts two hyphens after each parameter's type, and leaves it to smart quotes to make them a dash."""
    lines[:] = [line.replace(" -- ", " – ") for line in lines]


def setup(app):
    app.connect("autodoc-process-docstring", set_dashes)
    app.connect("autodoc-process-signature", hide_arguments_of_results)
    app.connect("builder-inited", write_pages)
