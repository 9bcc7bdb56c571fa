"""`publish`: upload a dataset, a model or the metric in one commit."""

import sys
from typing import Any

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, constants
from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled, RepositoryNotFoundError

from pcb_baseline.hub.contents import Contents

_FILES_OF_A_NEW_REPO = {".gitattributes", "README.md", "LICENSE"}


def upload(api: HfApi, repo_id: str, contents: Contents, public: bool) -> dict[str, Any]:
    if "/" not in repo_id:
        repo_id = f"{api.whoami()['name']}/{repo_id}"
    repo: dict[str, Any] = {"repo_id": repo_id, "repo_type": contents.repo_type}
    if existing := _existing(api, repo):
        private, stale = bool(existing.private), _stale_files(existing, repo_id, contents, public)
    else:
        private, stale = not public, []
        api.create_repo(**repo, private=private, space_sdk="gradio" if contents.repo_type == "space" else None)
    operations: list[Any] = [CommitOperationAdd(name, file) for name, file in contents.files.items()]
    operations += map(CommitOperationDelete, stale)
    api.create_commit(**repo, operations=operations, commit_message="Upload with pcb-defects")
    url = f"{api.endpoint}/{constants.REPO_TYPES_URL_PREFIXES.get(contents.repo_type, '')}{repo_id}"
    return {"repo_id": repo_id, "url": url, "private": private, "deleted": stale}


def _existing(api: HfApi, repo: dict[str, Any]) -> Any:
    try:
        return api.repo_info(**repo)
    except HfHubHTTPError as error:
        if isinstance(error, RepositoryNotFoundError) or error.response.status_code == 404:
            return None
        raise


def _stale_files(existing: Any, repo_id: str, contents: Contents, public: bool) -> list[str]:
    """What an earlier upload left that this one lacks, once it is clear that the repo may take this one."""
    if not existing.private and not public:
        raise ValueError(f"{repo_id} exists and is public; give --public to upload for all to see, or name a new repo")
    names = {file.rfilename for file in existing.siblings or ()}
    if contents.landmark not in names and (others := sorted(names - _FILES_OF_A_NEW_REPO)):
        raise ValueError(f"{repo_id} holds {others[0]}, which pcb-defects did not upload; name a new repo")
    if existing.private and public:  # opening it would also open every earlier commit
        print(f"{repo_id} exists and stays private. Its settings on the Hub can make it public.", file=sys.stderr)
    return sorted(filter(contents.replaces, names - contents.files.keys()))


def failure_cause(error: BaseException) -> str:
    if isinstance(error, OfflineModeIsEnabled):
        return "HF_HUB_OFFLINE is set"
    if isinstance(error, HfHubHTTPError):
        status = error.response.status_code
        advice = "; check that the token is valid and may write there" if status in (401, 403) else ""
        return f"the Hub answered {status} ({error.server_message or error.response.reason_phrase}){advice}"
    if isinstance(error, RuntimeError) and error.__cause__:
        return failure_cause(error.__cause__)
    return f"{type(error).__name__}: {error}".strip().partition("\n")[0] + " (it is safe to run the command again)"
