"""A screen with a window manager, a keyboard and a mouse, for what headless browsers only pretend."""

import os
import subprocess
from contextlib import ExitStack

from tests.browser.drivers import program
from tests.studies import wait_for

_INSTALL = "apt install xvfb openbox xdotool x11-utils"


class Desktop(ExitStack):
    def __enter__(self):
        self.display = ""
        with ExitStack() as guard:
            guard.push(self)
            screen = self.launch("Xvfb", "-displayfd", "1", "-screen", "0", "1280x1000x24", "-noreset")
            self.display = f":{screen.stdout.readline().strip()}"
            self.launch("openbox", "--sm-disable")
            wait_for(lambda: self.xdotool("get_num_desktops"))
            guard.pop_all()
        return self

    def launch(self, name, *arguments):
        process = subprocess.Popen(
            [program(name, _INSTALL), *arguments],
            env=os.environ | {"DISPLAY": self.display},
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        self.enter_context(process)
        self.callback(process.terminate)
        return process

    def xdotool(self, *arguments):
        command = [program("xdotool", _INSTALL), *map(str, arguments)]
        environment = os.environ | {"DISPLAY": self.display}
        return subprocess.run(
            command, env=environment, capture_output=True, text=True, timeout=60
        ).stdout.strip()

    def window(self, title):
        return wait_for(lambda: self.xdotool("search", "--onlyvisible", "--name", title)).split()[0]

    def wait_for_front(self, title):
        wait_for(lambda: self.xdotool("getactivewindow", "getwindowname").startswith(title))

    def activate(self, window):
        """Bring a window to the front, without the keyboard or the mouse."""
        self.xdotool("windowactivate", window)
        wait_for(lambda: self.xdotool("getactivewindow") == window)
