"""mAP inside a `Trainer`."""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from .average_precision import score_collected
from .box_inputs import BoxCollector

_PADDING = -100  # as the Trainer pads


def detection_hooks(image_processor: Any, labels: Any = None) -> dict[str, Callable[..., Any]]:
    """For `Trainer(..., **detection_hooks(image_processor))`: logs mAP, and the other scores that are single numbers.

    The labels that a Trainer hands to `compute_metrics` will not do: in a last, smaller batch of n photos it cuts every
    tensor to n rows, and so every photo to n boxes. Here the references travel with the predictions, one row a photo.
    """
    return {
        "preprocess_logits_for_metrics": partial(_pack, image_processor),
        "compute_metrics": partial(_compute_metrics, labels),
    }


def _pack(image_processor: Any, outputs: Any, targets: Any) -> tuple[Any, Any, Any]:
    """Tensors of photos x boxes x (box, label, score), of photos x defects x (box, label), and of the photos' sizes."""
    # A detector gives its losses, its logits, its boxes, and then its inner states.
    logits, boxes, *_ = (part.float() for part in outputs if getattr(part, "ndim", 0) == 3)
    sizes = [target["orig_size"].tolist() for target in targets]
    found = image_processor.post_process_object_detection(
        SimpleNamespace(logits=logits, pred_boxes=boxes), threshold=0, target_sizes=sizes
    )

    def padded(photos: Any, *keys: str) -> Any:
        rows = boxes.new_full((len(photos), max(len(each["boxes"]) for each in photos) + 1, 4 + len(keys)), _PADDING)
        for row, photo in zip(rows, photos, strict=True):
            row[: len(photo["boxes"]), :4] = photo["boxes"].reshape(-1, 4)
            for column, key in enumerate(keys, 4):
                row[: len(photo["boxes"]), column] = photo[key]
        return rows

    return padded(found, "labels", "scores"), padded(targets, "class_labels"), boxes.new_tensor(sizes)


def _compute_metrics(labels: Any, output: Any) -> dict[str, float]:
    added, packed = BoxCollector(), output.predictions
    for batch in packed if isinstance(packed, list) else [packed]:  # a list with eval_do_concat_batches=False
        for called, drawn, size in zip(*batch, strict=True):
            called, drawn = (rows[rows[:, 4] != _PADDING] for rows in (called, drawn))
            added.add_batch(
                [{"boxes": called[:, :4], "labels": called[:, 4].astype(np.int64), "scores": called[:, 5]}],
                [{"boxes": drawn[:, :4], "class_labels": drawn[:, 4].astype(np.int64), "orig_size": size}],
            )
    scores = score_collected(added, labels)
    return {
        "map50": scores["map50"],
        "map50_95": scores["map50_95"],
        "false_calls_per_board": scores["false_calls_per_board"],
        **{f"ap50_95_{each['label']}": each["ap50_95"] for each in scores["per_class"]},
    }
