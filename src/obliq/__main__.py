"""Start the command as a process of its own."""

import gc
import os
import sys

import lazy_loader

_INTERRUPTED = 130


def run() -> None:
    # Start-up makes many objects that all live to the end. Searching them for garbage, then and at exit,
    # would take a fifth of a short run.
    gc.set_threshold(500_000)
    # The command opens no window, and Matplotlib fails to load if a notebook's backend is named but not installed.
    os.environ.pop("MPLBACKEND", None)
    # OpenBLAS's idle threads would otherwise spin for 2²⁸ cycles after it loads, on cores that others may need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    try:
        _postpone_numpy_tools()
        from obliq import uncompiled
        from obliq.cli.app import main

        uncompiled.is_allowed = True
        main()
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    finally:
        gc.freeze()


def _postpone_numpy_tools() -> None:
    """SciPy copies every name in NumPy, which would load its Fortran wrapper and its test tools."""
    import numpy

    for name in ("f2py", "testing"):
        setattr(numpy, name, lazy_loader.load(f"numpy.{name}", suppress_warning=True))


if __name__ == "__main__":
    run()
