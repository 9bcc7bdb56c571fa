"""`publish`: upload a dataset, a model or the metric in one commit."""

from pathlib import Path
from typing import Any

from huggingface_hub import HfApi, get_token
from huggingface_hub.utils import validate_repo_id

from pcb_baseline.hub.contents import METRIC_NAME, gather
from pcb_baseline.hub.uploading import failure_cause, upload


def publish(folder: str | Path, repo_id: str, *, public: bool = False, dry_run: bool = False) -> dict[str, Any]:
    """Upload a built dataset, a model or the metric's folder. A new repo is private unless `public`.

    A dry run checks and lists the files; it needs no token and contacts nobody.
    """
    validate_repo_id(repo_id)
    token = get_token()
    contents = gather(Path(folder).expanduser(), token)
    if contents.repo_type == "space" and repo_id.rpartition("/")[2] != METRIC_NAME:
        raise ValueError(f"evaluate.load would not find the metric in {repo_id}; name the repo OWNER/{METRIC_NAME}")
    sizes = {
        name: len(file) if isinstance(file, bytes) else file.stat().st_size for name, file in contents.files.items()
    }
    result = {
        "repo_id": repo_id,
        "repo_type": contents.repo_type,
        "private": not public,
        "dry_run": dry_run,
        "url": None,
        "files": [{"path": name, "bytes": size} for name, size in sizes.items()],
        "left_out": contents.left_out,
        "deleted": [],
    }
    if dry_run:
        return result
    if not token:
        raise ValueError(f"publishing {repo_id} needs a Hugging Face token; run `hf auth login`, or set HF_TOKEN")
    try:
        return result | upload(HfApi(token=token), repo_id, contents, public)
    except ValueError:
        raise
    except Exception as error:  # the Hub's client passes on its HTTP library's errors, and wraps some of them
        raise OSError(f"{repo_id} was not published: {failure_cause(error)}") from error
