import pytest

from pcb_boards.images import BadImage
from pcb_boards.records import BadFiles
from pcb_boards.workers import map_photos


@pytest.mark.parametrize("count", [0, 1, 7, 5000])
def test_results_come_in_order(count):
    assert list(map_photos(str, range(count))) == list(map(str, range(count)))


def test_it_works_only_a_little_ahead():
    started = []
    for number, _ in enumerate(map_photos(started.append, range(20_000))):
        assert len(started) - number <= 1100


def test_every_bad_photo_is_reported_and_nothing_comes_after_the_first():
    def job(number):
        if number in (700, 701, 4000):
            raise BadImage(str(number), "damaged")
        return number

    results = []
    with pytest.raises(BadFiles) as raised:
        results.extend(map_photos(job, range(5000)))
    assert results == list(range(700)) and {file.name for file in raised.value.files} == {"700", "701", "4000"}
