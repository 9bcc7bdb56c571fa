"""The synthetic boards that `pcb_boards.synthetic` draws."""

from pcb_boards.catalog.entry import Entry

ENTRY = Entry(
    "synthetic",
    "Synthetic boards",
    terms="These boards are drawn by pcb-defects and come under its MIT licence. They are not photos, and a score on "
    "them says nothing about real boards.",
    model_limit="It has seen only drawn boards, of a few designs. Train on real boards before you use it on any.",
    licence="mit",
    generated=True,
)
