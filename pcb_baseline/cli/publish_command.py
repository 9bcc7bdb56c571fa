"""`pcb-defects publish`."""

from pathlib import Path
from typing import Annotated

import typer

import pcb_baseline
from pcb_baseline.cli import options
from pcb_baseline.cli.printing import print_result, print_table
from pcb_baseline.results.delivered import Publication


def publish(
    folder: Annotated[Path, typer.Argument(help="A built dataset, a model, or the pcb_precision folder.")],
    repo_id: Annotated[str, typer.Argument(help="The repo on the Hub, as OWNER/NAME.")],
    public: Annotated[bool, typer.Option("--public/--private", help="Whether anyone may see the repo.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check and list the files, and send nothing.")] = False,
    gradio: Annotated[
        bool | None,
        typer.Option("--gradio/--static", help="For the metric: a Gradio app (needs a paid plan), or a free page."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Upload a dataset, a model or the metric to the Hugging Face Hub."""
    print_result(
        lambda: pcb_baseline.publish(folder, repo_id, public=public, dry_run=dry_run, gradio=gradio), as_json, _show
    )


def _show(result: Publication) -> None:
    print_table(("file", "bytes"), [(file["path"], f"{file['bytes']:,}") for file in result["files"]])
    print()
    for title, names in (("Not sent", result["left_out"]), ("Removed from an earlier upload", result["deleted"])):
        if names:
            print(f"{title}: {', '.join(names)}")
    repo = f"the {'private' if result['private'] else 'public'} {result['repo_type']} {result['repo_id']}"
    print(f"Dry run: these would go to {repo}." if result["dry_run"] else f"Published {repo}: {result['url']}")
