import pytest
from PIL import Image

import pcb_baseline
from pcb_boards.crop_sets import cut_crops, plan_crops
from pcb_boards.sources import open_source
from pcb_boards.synthetic import synthetic_source, write_voc


@pytest.fixture(scope="session")
def boards(tmp_path_factory):
    return write_voc(synthetic_source(designs=3, photos_per_class=2), tmp_path_factory.mktemp("classifier") / "boards")


@pytest.fixture(scope="session")
def run(boards):
    """A benchmark's folder and results."""
    out = boards.parent / "run"
    return out, pcb_baseline.benchmark(boards, out, model="scratch", epochs=40, inspector=False)


@pytest.fixture(scope="session")
def model(run):
    return run[0] / "model"


@pytest.fixture(scope="session")
def crop_files(boards):
    """Test crops as PNG files, of several sizes and modes."""
    folder = boards.parent / "crops"
    folder.mkdir()
    for number, pixels in enumerate(cut_crops(plan_crops(open_source(boards))["test"])):
        picture = Image.fromarray(pixels).resize([(64, 64), (41, 90), (130, 75)][number % 3])
        picture.convert(["RGB", "RGBA", "L", "P"][number % 4]).save(folder / f"{number:02}.png")
    return sorted(folder.iterdir())


@pytest.fixture(scope="session")
def outside_model(tmp_path_factory):
    """Makes a tiny model as other people save theirs."""
    import transformers as t

    def make(kind, labels):
        head = {"id2label": dict(enumerate(labels))}
        if kind == "vit":
            sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
            config = t.ViTConfig(image_size=96, patch_size=32, initializer_range=0.3, **sizes, **head)
            processor = t.ViTImageProcessorPil(size={"height": 96, "width": 96})
        else:
            config = t.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1], layer_type="basic", **head)
            processor = t.ConvNextImageProcessorPil(size={"shortest_edge": 56}, crop_pct=0.875, resample=3)
        t.set_seed(0)
        folder = tmp_path_factory.mktemp(kind)
        t.AutoModelForImageClassification.from_config(config).save_pretrained(folder)
        processor.save_pretrained(folder)
        return folder

    return make
