"""One commit to a repo on the Hub, and the cause when it fails."""

import logging
from typing import Any

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, constants
from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled, RepositoryNotFoundError

from pcb_baseline.hub.contents import Contents
from pcb_baseline.results.delivered import Publication

_log = logging.getLogger(__name__)

_FILES_OF_A_NEW_REPO = {".gitattributes", "README.md", "LICENSE"}
_FILES_OF_A_NEW_SPACE = {"index.html", "style.css"}
_ADVICE = dict.fromkeys((401, 403), "; check that the token is valid and may write there")
_ADVICE[402] = "; that needs a paid plan, but the metric's static Space (--static) does not"


def planned(repo_id: str, contents: Contents, public: bool) -> Publication:
    """The result of a dry run."""
    return {
        "repo_id": repo_id,
        "repo_type": contents.repo_type,
        "private": not public,
        "dry_run": True,
        "url": None,
        "files": [
            {"path": name, "bytes": len(file) if isinstance(file, bytes) else file.stat().st_size}
            for name, file in contents.files.items()
        ],
        "left_out": contents.left_out,
        "deleted": [],
    }


def runs_gradio(api: HfApi, repo_id: str) -> bool:
    return getattr(_existing(api, {"repo_id": repo_id, "repo_type": "space"}), "sdk", None) == "gradio"


def upload(api: HfApi, repo_id: str, contents: Contents, public: bool) -> Publication:
    repo: dict[str, Any] = {"repo_id": repo_id, "repo_type": contents.repo_type}
    if existing := _existing(api, repo):
        private, stale = bool(existing.private), _stale_files(api, existing, repo_id, contents, public)
    else:
        private, stale = not public, []
        api.create_repo(**repo, private=private, space_sdk=contents.space_sdk)
    operations: list[Any] = [CommitOperationAdd(name, file) for name, file in contents.files.items()]
    operations += map(CommitOperationDelete, stale)
    api.create_commit(**repo, operations=operations, commit_message="Upload with pcb-defects")
    url = f"{api.endpoint}/{constants.REPO_TYPES_URL_PREFIXES.get(contents.repo_type, '')}{repo_id}"
    return {**planned(repo_id, contents, public), "dry_run": False, "url": url, "private": private, "deleted": stale}


def _existing(api: HfApi, repo: dict[str, Any]) -> Any:
    try:
        return api.repo_info(**repo)
    except HfHubHTTPError as error:
        if isinstance(error, RepositoryNotFoundError) or error.response.status_code == 404:
            return None
        raise


def _stale_files(api: HfApi, existing: Any, repo_id: str, contents: Contents, public: bool) -> list[str]:
    """What an earlier upload left that this one lacks, once it is clear that the repo may take this one."""
    if not existing.private and not public:
        raise ValueError(f"{repo_id} exists and is public; give --public to upload for all to see, or name a new repo")
    names = {file.rfilename for file in existing.siblings or ()}
    others = [] if contents.landmark in names else sorted(names - _FILES_OF_A_NEW_REPO)
    if others and not _is_untouched(api, existing, contents):
        raise ValueError(f"{repo_id} holds {others[0]}, which pcb-defects did not upload; name a new repo")
    if existing.private and public:  # opening it would also open every earlier commit
        _log.warning("%s exists and stays private. Its settings on the Hub can make it public.", repo_id)
    return sorted(filter(contents.replaces, names - contents.files.keys()))


def _is_untouched(api: HfApi, existing: Any, contents: Contents) -> bool:
    """The Hub starts a static Space with a page of its own, which stays if the first upload fails."""
    names = {file.rfilename for file in existing.siblings or ()}
    if contents.repo_type != "space" or not names <= _FILES_OF_A_NEW_REPO | _FILES_OF_A_NEW_SPACE:
        return False
    return len(api.list_repo_commits(existing.id, repo_type="space")) == 1


def failure_cause(error: BaseException) -> str:
    if isinstance(error, OfflineModeIsEnabled):
        return "HF_HUB_OFFLINE is set"
    if isinstance(error, HfHubHTTPError):
        status = error.response.status_code
        advice = _ADVICE.get(status, "")
        return f"the Hub answered {status} ({error.server_message or error.response.reason_phrase}){advice}"
    if isinstance(error, RuntimeError) and error.__cause__:
        return failure_cause(error.__cause__)
    return f"{type(error).__name__}: {error}".strip().partition("\n")[0] + " (it is safe to run the command again)"
