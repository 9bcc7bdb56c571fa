"""Input past these limits is refused before it is decoded, parsed or unpacked."""

MB = 1 << 20

MAX_PIXELS = 300_000_000  # a 16,384 x 16,384 scan has 268 million
MAX_IMAGE_BYTES = 2048 * MB
MAX_JSON_BYTES = 128 * MB  # also tables; a COCO file describes a whole set, and a LabelMe file holds its photo
MAX_XML_BYTES = 64 * MB  # CVAT describes a whole set in one file
MAX_TEXT_BYTES = 16 * MB  # label files and lists of photos
MAX_YAML_BYTES = 1 * MB
MAX_NESTING = 32
MAX_EXPANSION = 100  # of a zip, or of one member; photos hardly shrink at all
FREE_EXPANSION_BYTES = 64 * MB  # small things, such as blank bitmaps, may expand by any factor
