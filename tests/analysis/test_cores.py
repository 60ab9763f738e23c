import threading
from itertools import count, islice

import pytest

from clickprint.cores import streamed


def test_a_stream_keeps_its_order_and_makes_its_items_in_the_callers_thread():
    makers = set()

    def items():
        for number in range(50):
            makers.add(threading.current_thread())
            yield number

    assert list(streamed(lambda number: number**2, items())) == [number**2 for number in range(50)]
    assert makers == {threading.current_thread()}


def test_a_stream_reads_only_a_little_ahead():
    numbers = count()

    assert list(islice(streamed(str, numbers), 3)) == ["0", "1", "2"]
    assert next(numbers) < 10


def test_a_failure_in_a_stream_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(streamed(lambda number: 1 / number, [2, 1, 0, 3]))
