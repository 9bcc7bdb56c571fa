"""The `pcb-defects` command. Commands parse, call one function and print."""

import os
import sys

import typer

from . import build, classify, count, inspect, publish, score

app = typer.Typer(
    help="Benchmark PCB defect classifiers, score predictions and inspect boards.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    classify.benchmark,
    build.build,
    classify.train,
    classify.evaluate,
    classify.predict,
    score.score,
    count.count,
    inspect.inspect,
    classify.export,
    publish.publish,
):
    app.command()(command)


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # names may not fit its encoding
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    # torch's threads spin while they wait, which makes training ten times slower if another program needs a core.
    os.environ.setdefault("GOMP_SPINCOUNT", "5000")
    try:
        app()
    except (ValueError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
