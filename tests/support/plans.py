"""Sources with annotations but no pixels, which is all that splitting and planning read."""

from random import Random

from pcb_boards.records import ImageFile, Sample, Shape, Source
from pcb_precision import CLASSES


def sample(photo, labels, *, name=None, board=None, split=None, box=(100, 100, 150, 140), size=(400, 300)):
    name = name or f"{photo}.jpg"
    return Sample(name, ImageFile(name), photo, board, None, split, tuple(Shape(label, box) for label in labels), size)


def source_of(samples, kind="own", offsets=False):
    return Source("boards", kind, tuple(samples), tuple(CLASSES), offsets=offsets)


def hripcb_like():
    """693 photos of 10 designs, with one class and mostly 3 or 5 defects each: 2,953 in all."""
    counts = [1] + [2] * 16 + [3] * 232 + [4] * 14 + [5] * 412 + [6] * 18
    Random(0).shuffle(counts)
    samples = [
        sample(f"{at % 10:02}_{CLASSES[at // 10 % 6]}_{at}", [CLASSES[at // 10 % 6]] * count, board=f"{at % 10:02}")
        for at, count in enumerate(counts)
    ]
    return source_of(samples, "hripcb", offsets=True)


def random_source(seed):
    """Mixed classes, some rare; good boards; and photos with several files."""
    random = Random(seed)
    photos, designs = random.randint(30, 150), random.randint(3, 12)
    return source_of(
        sample(f"p{at}", labels, name=f"p{at}_{copy}.jpg", board=f"d{at % designs}")
        for at in range(photos)
        for labels in [random.choices(CLASSES, (20, 10, 10, 5, 2, 0.3), k=random.randint(at < designs, 6))]
        for copy in range(random.choice((1, 1, 1, 3)))
    )
