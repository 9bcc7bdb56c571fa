"""A model's README.md and `.eval_results`: its score, how to get it again, how to use it, and its limits."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import yaml

from pcb_baseline.results import wording
from pcb_baseline.results.classified import DataSplit, Recipe, Scores
from pcb_baseline.runtime.model_folders import config_labels, has_processor, is_timm
from pcb_boards.catalog import ENTRIES
from pcb_boards.markdown import plain, table

EVAL_RESULTS = ".eval_results/pcb-defects.yaml"
_TAGS = ["pcb", "pcb-defects", "defect-classification"]
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")

_BODY = """\
# {title}

Names the defect in a crop of a printed circuit board, as one of: {classes}.

**{headline}** on the {split} split{paper}.{shifted}

{caveats}

## Results

{by_class}

P_c is the share of a class's defects that are named rightly (recall), and AP_c is its mean over the classes
(balanced accuracy). All are in percent. {interval}
{by_design}{by_shift}
{use}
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

_USE = """\
## Use

Give it one defect, cut out by its box. Only `transformers`, `torch` and `{library}` are needed.

```python
from transformers import pipeline

classify = pipeline("image-classification", model="{model}")
print(classify("crop.png", top_k=1))
```
"""

_OUTSIDE_BODY = """\
# PCB defect classifier

Names the defect in a crop of a printed circuit board, as one of: {classes}.

## Results

This model has no record of its data or its training, so this card claims no score. To measure AP_c, the mean recall
over the classes, with pcb-defects:

```bash
pcb-defects evaluate {model} SOURCE
```

{use}
## Limits

{limits}
"""

_LIMITS = (
    'It has no "good" class. It names a defect for any crop, a flawless one too.',
    "It does not find defects. `pcb-defects inspect` does that, from a photo and a golden template.",
)
_AUGMENTATION = (
    "zoom, shift, mirroring and turns; any hue, grey, dim light, glare, blur, noise and JPEG. "
    "So each capture of the config shifted resembles some training crops"
)
_KEPT_CUES = {
    "colour": "val showed that the classes depend on colour, so training ended without other hues, grey or dim light. "
    "Expect less on another solder mask or in another light",
    "direction": "val showed that the classes depend on direction, so training ended without mirroring or turns. "
    "Give it crops the same way up as those of its training",
}
_SEEN_DESIGNS = "The split is by photo, so a design can be in both train and test. Expect less on a new design."


def write_model_card(model_dir: str | Path, results: Scores) -> None:
    """Write the card into a model folder. `results` are those of `benchmark` (on test) or `train` (on val)."""
    folder, data = Path(model_dir), results["data"]
    assert data is not None
    card = _with_front_matter(_metadata(results, data), _body(results, data, _use(folder, "FOLDER_OR_HUB_ID")))
    (folder / "README.md").write_text(card, "utf-8", "backslashreplace")
    if dataset := results.get("hub_dataset"):
        (folder / EVAL_RESULTS).parent.mkdir(exist_ok=True)
        (folder / EVAL_RESULTS).write_text(yaml.safe_dump(_eval_entries(results, data, dataset), sort_keys=False))


def outside_model_card(folder: Path, repo_id: str) -> str:
    """For a model that was saved without a card, as by the user's own `Trainer`: what its files tell, and no more."""
    limits = ["It knows the classes, camera and lighting of its training boards only.", *_LIMITS[1:]]
    if not has_processor(folder):
        limits.append("It was saved without its image processor, so `pipeline` needs one as `image_processor=`.")
    body = _OUTSIDE_BODY.format(
        classes=", ".join(map(plain, config_labels(folder))) or "classes that its config.json does not name",
        model=repo_id,
        use=_use(folder, repo_id),
        limits=_bullets(limits),
    )
    metadata = {"library_name": "transformers", "pipeline_tag": "image-classification", "tags": _TAGS}
    return _with_front_matter(metadata, body)


def names_hub_datasets(eval_results: Path) -> bool:
    """Whether each entry's dataset has the form of a Hub id. The first release also wrote local folders' names."""
    try:
        return all(_HUB_ID.fullmatch(entry["dataset"]["id"]) for entry in yaml.safe_load(eval_results.read_bytes()))
    except yaml.YAMLError, LookupError, TypeError:
        return False


def _with_front_matter(metadata: Mapping[str, object], body: str) -> str:
    return f"---\n{yaml.safe_dump(metadata, sort_keys=False, width=1 << 30)}---\n\n{body}"


def _use(folder: Path, model: str) -> str:
    return _USE.format(model=model, library="timm" if is_timm(folder) else "pillow")


def _body(results: Scores, data: DataSplit, use: str) -> str:
    training, paper, entry = results.get("training"), results.get("paper"), ENTRIES[data["kind"]]
    facts = {"Data": wording.data_line(data)} | ({"Training": wording.training_line(training)} if training else {})
    if training and "recipe" in training:
        facts |= _recipe_facts(training["recipe"])
    if (shifted := results.get("shifted")) and shifted["data"]:
        facts["Other captures"] = wording.data_line(shifted["data"])
    return _BODY.format(
        title=plain(_title(data)),
        classes=", ".join(map(plain, results["labels"]))
        + (", and classes not scored here" if results["coverage"] else ""),
        headline=wording.headline(results),
        split=data["split"],
        paper=f" (the paper: {paper['average_precision_rate']})" if paper and not paper["caveat"] else "",
        caveats=plain(" ".join(wording.caveats(results))),
        use=use,
        by_class=table(*wording.class_table(results)),
        interval=wording.interval_method(results),
        by_design=f"\n{table(*wording.board_table(results))}\n" if len(results["boards"]) > 1 else "",
        shifted=f" {wording.shifted_line(shifted)}." if shifted else "",
        by_shift=f"\n{table(*wording.shift_table(shifted))}\n" if shifted else "",
        facts=_bullets(f"{name}: {plain(fact)}" for name, fact in facts.items()),
        command=_command(results["command"]) if results.get("command") else "",
        limits=_bullets([*_LIMITS, entry.model_limit, *[_SEEN_DESIGNS] * (data["config"] == "paper")]),
        terms=f"{entry.terms} {_terms_of_weights(results, data)}",
        citations=entry.citations,
    )


def _recipe_facts(recipe: Recipe) -> dict[str, str]:
    facts = {
        "Recipe": f"{recipe['steps']:,} steps of {recipe['batch_size']} crops with {recipe['optimizer']}, "
        f"in {recipe['precision']}; the checkpoint was chosen on val",
        "Augmentation": _AUGMENTATION,
    }
    for trial in recipe["trials"]:
        if trial["kept"]:
            facts[trial["cue"].capitalize()] = _KEPT_CUES[trial["cue"]]
    return facts


def _title(data: DataSplit) -> str:
    return f"PCB defect classifier, trained on {data['name']}"


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def _command(command: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", command))])  # a name cannot close it
    return f"\nTo train and score it again (capitals stand for folders):\n\n{fence}bash\n{command}\n{fence}\n"


def _base_model(results: Scores) -> str:
    return results["training"]["base_model"] if "training" in results else ""


def _licence(results: Scores, data: DataSplit) -> str:
    return ENTRIES[data["kind"]].licence_of(with_foreign_weights=_base_model(results) != "scratch")


def _terms_of_weights(results: Scores, data: DataSplit) -> str:
    if _licence(results, data) == "mit":
        return "The weights come under the same licence."
    base = _base_model(results)
    also = f" and from {plain(base)}, whose terms" if base not in ("", "scratch") else ", whose terms"
    return f"The weights derive from that data{also} may bind them too. The MIT licence of pcb-defects is for its code."


def _rates(results: Scores) -> list[tuple[str, str, float]]:
    """Each figure's id, name and value. A numpy number would make the card unloadable."""
    coverage = f" ({results['coverage']})" if results["coverage"] else ""
    by_class = zip(results["labels"], results["classification_precision_rate"], strict=True)
    rates = [
        ("average_precision_rate", f"AP_c{coverage}", results["average_precision_rate"]),
        ("accuracy", "Accuracy", results["accuracy"]),
        *(("classification_precision_rate", f"P_c of {label}", rate) for label, rate in by_class),
    ]
    return [(key, name, float(value)) for key, name, value in rates]


def _dataset_id(data: DataSplit) -> str:
    """For data that is not on the Hub: `model-index` needs an id all the same, in the Hub's characters."""
    return re.sub(r"[^A-Za-z0-9_/]+", "-", data["name"]).strip("-/")[:96] or "own-boards"


def _metadata(results: Scores, data: DataSplit) -> Mapping[str, object]:
    from huggingface_hub import EvalResult, ModelCardData

    base, dataset = _base_model(results), results.get("hub_dataset")
    shots = results["training"].get("shots") if "training" in results else None
    figures = [(data, *rate) for rate in _rates(results)]
    if (shifted := results.get("shifted")) and shifted["data"]:
        figures.append((shifted["data"], *_rates(shifted)[0]))
    return ModelCardData(
        license=_licence(results, data),
        library_name="transformers",
        pipeline_tag="image-classification",
        base_model=base if _HUB_ID.fullmatch(base) else None,
        datasets=[dataset] if dataset else None,
        tags=_TAGS,
        model_name=_title(data),
        eval_results=[
            EvalResult(
                task_type="image-classification",
                dataset_type=dataset or _dataset_id(data),
                dataset_name=data["name"],
                dataset_config=split["config"],
                dataset_split=split["split"],
                dataset_args={"digest": split["digest"], "split_seed": split["split_seed"]}
                | ({"shots": shots} if shots else {}),
                metric_type=key,
                metric_name=name,
                metric_value=value,
            )
            for split, key, name, value in figures
        ],
    ).to_dict()


def _eval_entries(results: Scores, data: DataSplit, dataset: str) -> object:
    from huggingface_hub import EvalResultEntry, eval_result_entries_to_yaml

    _, name, value = _rates(results)[0]
    notes = f"{name} on {data['split']}, split seed {data['split_seed']}, digest {data['digest']}"
    if (training := results.get("training")) and "shots" in training:
        notes += f", {wording.shots_line(training)}"
    return eval_result_entries_to_yaml([EvalResultEntry(dataset, data["config"], value, notes=notes)])
