"""`publish`: upload a dataset, a model or the metric in one commit."""

from pathlib import Path

from huggingface_hub import HfApi, get_token
from huggingface_hub.utils import validate_repo_id

from pcb_baseline.hub.contents import gather
from pcb_baseline.hub.uploading import failure_cause, planned, runs_gradio, upload
from pcb_baseline.results.delivered import Publication


def publish(
    folder: str | Path, repo_id: str, *, public: bool = False, dry_run: bool = False, gradio: bool | None = None
) -> Publication:
    """Upload a built dataset, a model or the metric's folder. A new repo is private unless `public`.

    The metric becomes a static Space, which is free, unless `gradio` is set or its Space already runs Gradio.
    A dry run checks and lists the files; it needs no token and contacts nobody.
    """
    validate_repo_id(repo_id)
    folder, token = Path(folder).expanduser(), get_token()
    contents = gather(folder, repo_id, token, gradio=bool(gradio))
    if dry_run:
        return planned(repo_id, contents, public)
    if not token:
        raise ValueError(f"publishing {repo_id} needs a Hugging Face token; run `hf auth login`, or set HF_TOKEN")
    try:
        api = HfApi(token=token)
        full_id = repo_id if "/" in repo_id else f"{api.whoami()['name']}/{repo_id}"
        keeps_gradio = contents.repo_type == "space" and gradio is None and runs_gradio(api, full_id)
        if keeps_gradio or full_id != repo_id:  # generated files name the repo
            contents = gather(folder, full_id, token, gradio=bool(gradio) or keeps_gradio)
        return upload(api, full_id, contents, public)
    except ValueError:
        raise
    except Exception as error:  # the Hub's client passes on its HTTP library's errors, and wraps some of them
        raise OSError(f"{repo_id} was not published: {failure_cause(error)}") from error
