"""A trained model's README.md and `.eval_results`: its score, how to get it again, how to use it, and its limits."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from pcb_baseline.results import wording
from pcb_boards.catalog import ENTRIES
from pcb_boards.markdown import plain, table

EVAL_RESULTS = ".eval_results/pcb-defects.yaml"

_BODY = """\
# {title}

Names the defect in a crop of a printed circuit board, as one of: {classes}.

**{headline}** on the {split} split{paper}.

{caveats}

## Results

{by_class}

P_c is the share of a class's defects that are named rightly (recall), and AP_c is its mean over the classes
(balanced accuracy). All are in percent. {interval}
{by_design}
## Use

Give it one defect, cut out by its box. Only `transformers`, `torch` and `pillow` are needed.

```python
from transformers import pipeline

classify = pipeline("image-classification", model="FOLDER_OR_HUB_ID")
print(classify("crop.png", top_k=1))
```

## Data and training

{facts}
{command}
## Limits

{limits}

## Terms

{terms}

## Citation

The task and its metric are those of Huang and Wei.

```bibtex
{citations}
```
"""

_LIMITS = (
    'It has no "good" class. It names a defect for any crop, a flawless one too.',
    "It does not find defects. `pcb-defects inspect` does that, from a photo and a golden template.",
)
_SEEN_DESIGNS = "The split is by photo, so a design can be in both train and test. Expect less on a new design."


def write_model_card(model_dir: str | Path, results: dict[str, Any]) -> None:
    """Write the card into a model folder. `results` are those of `benchmark` (on test) or `train` (on val)."""
    folder = Path(model_dir)
    metadata = yaml.safe_dump(_metadata(results), sort_keys=False, width=1 << 30)
    (folder / "README.md").write_text(f"---\n{metadata}---\n\n{_body(results)}", "utf-8", "backslashreplace")
    (folder / EVAL_RESULTS).parent.mkdir(exist_ok=True)
    (folder / EVAL_RESULTS).write_text(yaml.safe_dump(_eval_entries(results), sort_keys=False))


def _body(results: dict[str, Any]) -> str:
    data, training, entry = results["data"], results.get("training"), ENTRIES[results["data"]["kind"]]
    paper = results.get("paper")
    caveats = wording.caveats(results)
    if data["split"] == "val":
        caveats.append("Val also chose the checkpoint, so this flatters the model. `pcb-defects evaluate` scores test.")
    facts = {"Data": wording.data_line(data)} | ({"Training": wording.training_line(training)} if training else {})
    return _BODY.format(
        title=plain(_title(data)),
        classes=", ".join(map(plain, results["labels"]))
        + (", and classes not scored here" if results["coverage"] else ""),
        headline=wording.headline(results),
        split=data["split"],
        paper=f" (the paper: {paper['average_precision_rate']})" if paper and not paper["caveat"] else "",
        caveats=" ".join(caveats),
        by_class=table(*wording.class_table(results)),
        interval=wording.interval_method(results),
        by_design=f"\n{table(*wording.board_table(results))}\n" if len(results["boards"]) > 1 else "",
        facts=_bullets(f"{name}: {plain(fact)}" for name, fact in facts.items()),
        command=_command(results["command"]) if results.get("command") else "",
        limits=_bullets([*_LIMITS, entry.model_limit, *[_SEEN_DESIGNS] * (data["config"] == "paper")]),
        terms=f"{entry.terms} {_terms_of_weights(results)}",
        citations=entry.citations,
    )


def _title(data: dict[str, Any]) -> str:
    return f"PCB defect classifier, trained on {data['name']}"


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def _command(command: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", command))])  # a name cannot close it
    return f"\nTo train and score it again (capitals stand for folders):\n\n{fence}bash\n{command}\n{fence}\n"


def _base_model(results: dict[str, Any]) -> str:
    return results.get("training", {}).get("base_model", "")


def _licence(results: dict[str, Any]) -> str:
    return ENTRIES[results["data"]["kind"]].licence_of(with_foreign_weights=_base_model(results) != "scratch")


def _terms_of_weights(results: dict[str, Any]) -> str:
    if _licence(results) == "mit":
        return "The weights come under the same licence."
    base = _base_model(results)
    also = f" and from {plain(base)}, whose terms" if base not in ("", "scratch") else ", whose terms"
    return f"The weights derive from that data{also} may bind them too. The MIT licence of pcb-defects is for its code."


def _rates(results: dict[str, Any]) -> list[tuple[str, str, float]]:
    """Each figure's id, name and value. A numpy number would make the card unloadable."""
    coverage = f" ({results['coverage']})" if results["coverage"] else ""
    by_class = zip(results["labels"], results["classification_precision_rate"], strict=True)
    rates = [
        ("average_precision_rate", f"AP_c{coverage}", results["average_precision_rate"]),
        ("accuracy", "Accuracy", results["accuracy"]),
        *(("classification_precision_rate", f"P_c of {label}", rate) for label, rate in by_class),
    ]
    return [(key, name, float(value)) for key, name, value in rates]


def _dataset_id(data: dict[str, Any]) -> str:
    """The Hub accepts only ids of its own form."""
    return re.sub(r"[^A-Za-z0-9_/]+", "-", data["name"]).strip("-/")[:96] or "own-boards"


def _metadata(results: dict[str, Any]) -> dict[str, Any]:
    from huggingface_hub import EvalResult, ModelCardData

    data, base = results["data"], _base_model(results)
    return ModelCardData(
        license=_licence(results),
        library_name="transformers",
        pipeline_tag="image-classification",
        base_model=base if re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", base) else None,
        tags=["pcb", "pcb-defects", "defect-classification"],
        model_name=_title(data),
        eval_results=[
            EvalResult(
                task_type="image-classification",
                dataset_type=_dataset_id(data),
                dataset_name=data["name"],
                dataset_config=data["config"],
                dataset_split=data["split"],
                dataset_args={"digest": data["digest"], "split_seed": data["split_seed"]},
                metric_type=key,
                metric_name=name,
                metric_value=value,
            )
            for key, name, value in _rates(results)
        ],
    ).to_dict()


def _eval_entries(results: dict[str, Any]) -> list[dict[str, Any]]:
    from huggingface_hub import EvalResultEntry, eval_result_entries_to_yaml

    data = results["data"]
    _, name, value = _rates(results)[0]
    notes = f"{name} on {data['split']}, split seed {data['split_seed']}, digest {data['digest']}"
    return eval_result_entries_to_yaml([EvalResultEntry(_dataset_id(data), data["config"], value, notes=notes)])
