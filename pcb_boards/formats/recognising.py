"""Which reader each file goes to."""

from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from itertools import chain

from pcb_boards.formats import (
    coco,
    createml,
    cvat,
    label_studio,
    labelme,
    photo_masks,
    scan_pairs,
    split_lists,
    table_files,
    tables,
    verdicts,
    voc,
    yolo,
)
from pcb_boards.formats.annotation import Annotation
from pcb_boards.formats.parsing import FAULTS, explain, read_json, read_xml
from pcb_boards.formats.yolo_project import Names, Project, is_name_list
from pcb_boards.paths import is_image, parent, stem, suffix_of, without_suffix
from pcb_boards.storage.files import StoredFile

# Where one photo is described in several formats, the first of these counts.
PREFERENCE = tuple(
    module.FORMAT
    for module in (voc, scan_pairs, labelme, coco, cvat, label_studio, createml, yolo, tables, photo_masks, verdicts)
)
_FORMAT_BY_SUFFIX = {"xml": voc.FORMAT, "json": labelme.FORMAT, "txt": yolo.FORMAT}
_OF_CALLS = {"image", "status", "reason", "score"}  # columns of what `inspect` writes


def read_annotations(files: Sequence[StoredFile], project: Project) -> list[Annotation]:
    """Every annotation among the files, mask images apart. One that cannot be read comes with its `problem`."""
    reader, annotations = _Reader(files, project), []
    for file in files:
        try:
            annotations += list(reader.read(file))
        except FAULTS as error:
            annotations.append(reader.unreadable(file, explain(error)))
    if reader.reviewed:  # several files may speak of one photo
        photos = verdicts.merged(chain.from_iterable(reader.reviewed.values()))
        annotations += verdicts.annotations(", ".join(reader.reviewed), photos, files)
    if reader.calls and not annotations:
        raise ValueError(verdicts.none_in(reader.calls[0]))
    return annotations


class _Reader:
    def __init__(self, files: Sequence[StoredFile], project: Project) -> None:
        self._files, self._project = {file.name: file for file in files}, project
        self._image_stems = {stem(name).casefold() for name in self._files if is_image(name)}
        self.reviewed: dict[str, list[verdicts.ReviewedPhoto]] = {}  # by the name of each file of verdicts
        self.calls: list[str] = []  # the files that list an inspection's calls

    def read(self, file: StoredFile) -> Iterable[Annotation]:
        match suffix_of(file.name):
            case "xml":
                root = read_xml(file)
                if cvat.describes_photos(root):
                    return cvat.read(file.name, root)
                return [voc.read(file.name, root)] if voc.describes_photo(root) else ()
            case "json" if not coco.is_other_task(file.name, self._files):
                return self._read_json(file)
            case "txt" if not self._is_list(file):
                if scan_pairs.is_label_file(file.name, self._image_stems):
                    return [scan_pairs.read(file)]
                return [yolo.read(file, self._project)] if yolo.is_label_file(file, self._image_stems) else ()
            case "parquet":
                from pcb_boards.formats import hub_parquet

                return self._read_table(file, *hub_parquet.read_rows(file))
            case suffix if suffix in table_files.SUFFIXES and file.name not in self._split_tables:
                return self._read_table(file, table_files.read_rows(file))
        return ()

    def unreadable(self, file: StoredFile, problem: str) -> Annotation:
        if suffix_of(file.name) == "txt" and scan_pairs.is_label_file(file.name, self._image_stems):
            return Annotation(scan_pairs.FORMAT, file.name, scan_pairs.target(file.name), problem=problem)
        format = _FORMAT_BY_SUFFIX.get(suffix_of(file.name), tables.FORMAT)
        return Annotation(format, file.name, without_suffix(file.name), problem=problem)

    @cached_property
    def _split_tables(self) -> set[str]:
        return split_lists.tables_without_labels(self._files)

    def _is_list(self, file: StoredFile) -> bool:
        """A list of classes or photos stays one, even if a stray picture has its name."""
        if is_name_list(file.name) or split_lists.has_list_name(file.name, self._project):
            return not yolo.looks_like_labels(file)
        return False

    def _read_json(self, file: StoredFile) -> Iterable[Annotation]:
        document = read_json(file)
        if verdicts.describes_photos(document):
            self.reviewed[file.name] = verdicts.read(file, document)
            return ()
        if coco.describes_photos(document):
            return coco.read(file.name, document)
        if labelme.describes_photo(document):
            return [labelme.read(file, document)]
        entries = document if isinstance(document, list) else [document]
        if not entries or not all(isinstance(entry, dict) for entry in entries):
            return ()
        if label_studio.describes_photos(entries):
            return label_studio.read(file.name, entries)
        if createml.describes_photos(entries):
            return createml.read(file.name, entries)
        return self._read_table(file, list(map(table_files.spelled, entries))) if entries is document else ()

    def _read_table(
        self, file: StoredFile, rows: list[table_files.Row], names: Names | None = None
    ) -> Iterable[Annotation]:
        if rows and _OF_CALLS.issubset(rows[0]):
            self.calls.append(file.name)
            return ()
        table = tables.Table(file.name, rows, lambda: names or self._project.names_for(file.name))
        return table.annotations(partial(self._find, parent(file.name))) if table.holds_labels else ()

    def _find(self, folder: str, path: str) -> StoredFile:
        """A path from a table's folder or from one above it, perhaps above the source."""
        above, parts = folder.split("/")[:-1], path.split("/")
        for start in range(len(parts)):
            for depth in range(len(above), -1, -1):
                if (name := "/".join(above[:depth] + parts[start:])) in self._files:
                    return self._files[name]
        raise ValueError(f"its mask {path} is missing")
