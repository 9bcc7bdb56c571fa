"""DeepPCB: binarised scans, each with a template."""

from pcb_boards.catalog.entry import Entry

ENTRY = Entry(
    "deeppcb",
    "DeepPCB",
    terms="DeepPCB comes from github.com/tangsanli5201/DeepPCB. Its authors allow research use only.",
    model_limit="DeepPCB's scans are black and white, so the model has never seen a colour photo of a board.",
    licence="other",
    citation="""\
@misc{deeppcb,
  title        = {DeepPCB},
  howpublished = {https://github.com/tangsanli5201/DeepPCB}
}""",
)
