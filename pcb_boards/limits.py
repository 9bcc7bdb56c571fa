"""Input past these limits is refused before it is decoded, parsed or unpacked."""

MAX_PIXELS = 20_000 * 20_000
MAX_IMAGE_BYTES = 2 << 30
MAX_ANNOTATION_BYTES = 128 << 20
MAX_NESTING = 32
MAX_ARCHIVE_MEMBERS = 2_000_000
MAX_ARCHIVE_EXPANSION = 200
