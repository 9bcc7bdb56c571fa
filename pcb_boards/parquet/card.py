"""The README.md of a built dataset: what `load_dataset` reads, then what people read."""

from collections import Counter
from typing import Any

import yaml

from pcb_boards.build_summary import BuildSummary
from pcb_boards.catalog import ENTRIES
from pcb_boards.markdown import plain, table
from pcb_boards.parquet.columns import Feature, features
from pcb_boards.shifts import SHIFTS
from pcb_boards.splits import FOLD_CONFIGS, SHIFTED

_BODY = """\
# PCB defects: {name}

{summary}

```python
import datasets

ds = datasets.load_dataset("FOLDER_OR_HUB_ID", "{first_config}")  # streaming=True works too
```

## Counts

{counts}

Boxes by class, in `paper` and `boards`:

{boxes}
{left_out}
## Features

| column | in | meaning |
|---|---|---|
| `image` | all | RGB: a defect cut out by its box and resized to 64x64; in `boards`, the whole photo |
| `photo` | all | the picture that the row comes from; its copies and derivatives share the id |
| `board` | all | the board design, where it is known |
| `label` | crops | the defect's class |
| `crop_id` | crops | unique and stable: the key that predictions are joined on |
| `box`, `offset` | crops | x0, y0, x1, y1 as annotated, and the dx, dy by which the crop was moved |
| `shift` | `shifted` | the capture that the crop imitates |
| `objects` | `boards` | `bbox` (x, y, width, height) and `category` of each defect |
| `template` | `boards` | the id of the photo's golden template in `templates/`, if it has one |

`photo` and `crop_id` come from file names, which can give the label away: a model must see `image` alone.

## Protocol

{protocol}

## Terms

{terms}

## Citation

{citations}
"""


def dataset_card(summary: BuildSummary, digest: str, sizes: dict[str, int]) -> str:
    """`digest` names the content, and `sizes` gives the bytes of each "config/split"."""
    entry = ENTRIES[summary["kind"]]
    splits = summary["configs"]["boards"]
    counts = [
        (config, split, count["rows"], count["photos"], len(count["designs"]) or "-", count["digest"])
        for config, by_split in summary["configs"].items()
        for split, count in by_split.items()
    ]
    body = _BODY.format(
        name=plain(summary["name"]),
        summary=(
            f"{summary['boxes']:,} annotated defects on {summary['photos']:,} pictures of printed circuit boards, for "
            "classification and detection. Built by pcb-defects; loading it needs only `datasets`."
        ),
        first_config=next(iter(summary["configs"])),
        counts=table(("config", "split", "rows", "photos", "designs", "digest"), counts),
        boxes=table(
            ("class", *splits), [(name, *(s["boxes"][name] for s in splits.values())) for name in summary["classes"]]
        ),
        left_out=_left_out(summary),
        protocol="\n".join(f"- {sentence}" for sentence in _protocol(summary)),
        terms=entry.terms,
        citations=f"The task and its metric are those of Huang and Wei.\n\n```bibtex\n{entry.citations}\n```",
    )
    return f"---\n{yaml.safe_dump(_metadata(summary, digest, sizes), sort_keys=False, width=1 << 30)}---\n\n{body}"


def _metadata(summary: BuildSummary, digest: str, sizes: dict[str, int]) -> dict[str, Any]:
    configs = summary["configs"]
    entry = ENTRIES[summary["kind"]]
    return {
        "pretty_name": " ".join(f"PCB defects: {summary['name']}".split()),
        "license": entry.licence_of(),
        "task_categories": ["image-classification", "object-detection"],
        "tags": ["pcb", "pcb-defects", "defect-detection", *["synthetic"] * entry.generated],
        "configs": [
            {
                "config_name": config,
                "default": config == next(iter(configs)),
                # `load_dataset` keys its cache by this list, and would not notice that the files have changed.
                "description": f"content digest {digest}",
                "data_files": [{"split": split, "path": f"{config}/{split}-*.parquet"} for split in splits],
            }
            for config, splits in configs.items()
        ],
        "dataset_info": [
            {
                "config_name": config,
                "features": _as_yaml(features(config, summary["classes"]))["struct"],
                "splits": [
                    {"name": split, "num_bytes": sizes[f"{config}/{split}"], "num_examples": count["rows"]}
                    for split, count in splits.items()
                ],
            }
            for config, splits in configs.items()
        ],
    }


def _as_yaml(feature: Feature) -> dict[str, Any]:
    match feature.get("_type"):
        case "Value":
            return {"dtype": feature["dtype"]}
        case "ClassLabel":
            return {"dtype": {"class_label": {"names": {str(at): name for at, name in enumerate(feature["names"])}}}}
        case "Image":
            return {"dtype": {"image": {"mode": feature["mode"]}} if "mode" in feature else "image"}
        case "Sequence":
            inner = _as_yaml(feature["feature"])
            return {"sequence": inner.get("dtype", inner)}
        case _:
            return {"struct": [{"name": name, **_as_yaml(part)} for name, part in feature.items()]}


def _left_out(summary: BuildSummary) -> str:
    reasons = Counter(entry["reason"] for entry in summary["left_out"])
    return f"\nLeft out of the source:\n\n{table(('reason', 'times'), reasons.items())}\n" if reasons else ""


def _protocol(summary: BuildSummary) -> list[str]:
    seed = summary["split_seed"]
    sizes = {split: count["rows"] for split, count in summary["configs"].get("paper", {}).items()}
    sentences = [
        "`paper` and `boards` keep the source's own splits. Those that it lacks are drawn by photo and stratified by "
        "class, to about 61 % train, 20 % val and 19 % test. No photo is in two splits.",
        f"The split seed is {seed}{'' if seed else ', the frozen one'}. Only scores with equal digests compare.",
        "Each defect gives one exact crop"
        + (" and, as a rule, one moved by 5 to 10 pixels on each axis." if summary["offsets"] else "."),
        "The score is AP_c: the mean over classes of the share of a class's crops that are predicted correctly.",
    ]
    if sizes == ENTRIES[summary["kind"]].split_sizes:
        sentences.append("The sizes of `paper` are the paper's. The membership is ours: the paper's was not published.")
    if SHIFTED in summary["configs"]:
        sentences.append(
            f"`shifted` has each test defect of `paper` under {len(SHIFTS)} other captures: {', '.join(SHIFTS)}. Train "
            "on `paper`; the score is the mean of their AP_c."
        )
    if any(config in FOLD_CONFIGS for config in summary["configs"]):
        sentences.append("`unseen-boards-K` splits by design. Each design is tested in one fold; val is other designs.")
    return sentences
