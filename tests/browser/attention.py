"""A scripted sitting at a real desktop, timed by the script's own clock."""

import time
from contextlib import contextmanager
from itertools import cycle, pairwise

from tests.browser.web import TONE

IDLE_SECONDS = 15
"""The least that browsers allow."""


class Stopwatch:
    """Which page has attention from when. A step takes time, so each moment has an earliest and a latest."""

    def __init__(self):
        self.marks = []

    @contextmanager
    def turning_to(self, page, stay):
        began = time.monotonic()
        yield
        self.marks.append((page, began, time.monotonic()))
        time.sleep(stay)

    def bounds(self, page, idle=((0, 0), (0, 0))):
        """The least and the most seconds of attention, less the part in `idle`, a pair of such moments."""
        (idle_early, idle_late), (back_early, back_late) = idle
        least = most = 0
        for (shown, early, late), (_, next_early, next_late) in pairwise(self.marks):
            if shown == page:
                least += next_early - late - _overlap(late, next_early, idle_early, back_late)
                most += next_late - early - _overlap(early, next_late, idle_late, back_early)
        return least, most


def _overlap(start, end, other_start, other_end):
    return max(min(end, other_end) - max(start, other_start), 0)


def sit(person, desktop, web):
    """Two windows, tab switches, another application, a stopped worker and idleness with sound.

    Gives the bounds of each host's `dwell` and `watched`.
    """
    driver, watch = person.driver, Stopwatch()
    desktop.launch("xmessage", "-title", "Other", "Another application")
    other = desktop.window("Other")

    # The stage is set with pages that are never recorded.
    driver.get(web("localhost", title="First"))
    first, first_tab = desktop.window("First"), driver.current_window_handle
    driver.switch_to.new_window("window")
    driver.get(web("localhost", title="Second"))
    second = desktop.window("Second")
    desktop.activate(second)
    places = cycle([500, 510])

    def move_mouse():
        desktop.xdotool("mousemove", "--window", first, next(places), 500)

    move_mouse()
    time.sleep(1)

    with watch.turning_to("c.example.com", 1):
        driver.get(web("c.example.com", title="Gamma"))
    with watch.turning_to(None, 0):
        desktop.activate(first)
        driver.switch_to.window(first_tab)
        move_mouse()
    with watch.turning_to("a.example.com", 2):
        link = f'<a target=_blank href="{web("b.example.com", title="Beta")}">Beta</a>'
        driver.get(web("a.example.com", title="Alpha", body=link + TONE))
    with watch.turning_to("b.example.com", 2.5):
        move_mouse()
        person.click("a")
        desktop.wait_for_front("Beta")
    with watch.turning_to("a.example.com", 2):
        desktop.xdotool("key", "alt+1")
        desktop.wait_for_front("Alpha")
    with watch.turning_to(None, 3.5):
        desktop.activate(other)
    with watch.turning_to("c.example.com", 3):
        desktop.activate(second)
    with watch.turning_to("a.example.com", 1):
        desktop.activate(first)
        # Firefox sometimes takes a raised window for input, so the idle clock starts after the last one.
        move_mouse()
    last_input = watch.marks[-1][1:]
    person.stop_worker()
    time.sleep(max(last_input[1] + IDLE_SECONDS + 4 - time.monotonic(), 0))
    with watch.turning_to("a.example.com", 1):
        move_mouse()
    idle = [moment + IDLE_SECONDS for moment in last_input], watch.marks[-1][1:]
    with watch.turning_to(None, 0):
        person.open("review")
    hosts = ("a.example.com", "b.example.com", "c.example.com")
    return {host: {"dwell": watch.bounds(host, idle), "watched": watch.bounds(host)} for host in hosts}
