"""Whose data each kind of source is, and what may be done with it."""

from typing import NamedTuple


class Credit(NamedTuple):
    title: str
    terms: str
    citation: str = ""  # BibTeX


PAPER_CITATION = """\
@article{huang2019pcb,
  title   = {A PCB Dataset for Defects Detection and Classification},
  author  = {Huang, Weibo and Wei, Peng},
  journal = {arXiv preprint arXiv:1901.08204},
  year    = {2019}
}"""

_DEEPPCB_CITATION = """\
@misc{deeppcb,
  title        = {DeepPCB},
  howpublished = {https://github.com/tangsanli5201/DeepPCB}
}"""

CREDITS = {
    "hripcb": Credit(
        "HRIPCB",
        "HRIPCB is the work of Weibo Huang and Peng Wei, Peking University (arXiv 1901.08204). It states no licence, "
        "so ask its authors before you share it or use it commercially.",
        PAPER_CITATION,
    ),
    "deeppcb": Credit(
        "DeepPCB",
        "DeepPCB comes from github.com/tangsanli5201/DeepPCB. Its authors allow research use only.",
        _DEEPPCB_CITATION,
    ),
    "synthetic": Credit(
        "Synthetic boards",
        "These boards are drawn by pcb-defects and come under its MIT licence. They are not photos, and a score on "
        "them says nothing about real boards.",
    ),
    "own": Credit(
        "Annotated boards",
        "The pictures and annotations stay under their owner's terms. pcb-defects grants no rights in them.",
    ),
}
