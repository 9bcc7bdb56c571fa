"""The `pcb-defects` command. Commands parse, call one function and print."""

import logging
import os
import sys

import typer

from pcb_baseline.cli import (
    build_command,
    classifier_commands,
    count_command,
    inspection_commands,
    publish_command,
    score_command,
)

app = typer.Typer(
    help="Benchmark PCB defect classifiers, score predictions and inspect boards.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    classifier_commands.benchmark,
    build_command.build,
    classifier_commands.train,
    classifier_commands.evaluate,
    classifier_commands.predict,
    score_command.score,
    count_command.count,
    inspection_commands.learn,
    inspection_commands.inspect,
    classifier_commands.export,
    publish_command.publish,
):
    app.command()(command)


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # names may not fit its encoding
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    # torch's threads spin while they wait, which makes training ten times slower if another program needs a core.
    os.environ.setdefault("GOMP_SPINCOUNT", "5000")
    for package in ("pcb_precision", "pcb_boards", "pcb_baseline"):
        logging.getLogger(package).addHandler(logging.StreamHandler())
        logging.getLogger(package).setLevel(logging.INFO)
    try:
        app()
    except (ValueError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except Exception as error:  # left to Python it would exit with 1, which `inspect` keeps for a failed board
        cause = "there is not enough memory" if isinstance(error, MemoryError) else f"{type(error).__name__}: {error}"
        print(f"error: the run broke off: {cause.strip()}", file=sys.stderr)
        sys.exit(2)
