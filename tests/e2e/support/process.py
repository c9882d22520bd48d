"""A running server or client: its log, its signals, and what the kernel knows of it."""

import os
import re
import signal
import subprocess
from collections import namedtuple
from pathlib import Path

from support.programs import ENVIRONMENT, assert_no_sanitizer_report
from support.waiting import PATIENCE, wait_until

# Below the default drainTimeout, so that a connection which was never released shows.
PROMPT_EXIT = 8

Traffic = namedtuple("Traffic", "bytes_in bytes_out open total")


class Process:
    def __init__(self, command, log_path, is_ours=True, env=ENVIRONMENT):
        self.log_path = log_path
        self._must_exit_cleanly = is_ours
        with log_path.open("wb") as log:
            self._child = subprocess.Popen(
                command, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        self.pid = self._child.pid

    @property
    def log(self):
        return self.log_path.read_text(errors="replace")

    @property
    def is_running(self):
        return self._child.poll() is None

    def wait_for(self, text, times=1):
        def logged():
            was_running = self.is_running
            found = self.log.count(text) >= times
            assert found or was_running, f"{self.log_path.stem} exited without logging {text!r}"
            return found

        wait_until(logged, f"{self.log_path.stem} to log {text!r} {times} time(s)")

    def traffic(self):
        """The counters of the only proxy, as of now."""
        reports = self.log.count(" in total")
        self.signal(signal.SIGUSR1)
        self.wait_for(" in total", reports + 1)
        pattern = r"traffic: (\d+) bytes in, (\d+) bytes out, (\d+) connections open, (\d+) in"
        return Traffic(*map(int, re.findall(pattern, self.log)[-1]))

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.pid}/fd"))

    def resident_bytes(self):
        return int(self._proc("statm").split()[1]) * os.sysconf("SC_PAGESIZE")

    def mapped_files(self):
        """A plugin's private copy counts under the name of its file."""
        paths = (line.removesuffix(" (deleted)").split()[-1] for line in self.mappings())
        return {Path(path).name.removeprefix("memfd:") for path in paths}

    def mappings(self):
        return self._proc("maps").splitlines()

    def mapped_copies(self, plugin):
        """How many versions of the plugin are in memory, told apart by their inodes."""
        return len({line.split()[4] for line in self.mappings() if f":{plugin}.so" in line})

    def signal(self, number):
        self._child.send_signal(number)

    def freeze(self):
        """Its connections stay open and say nothing, as if its machine had lost power."""
        self.signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.pid, os.WSTOPPED)

    def thaw(self):
        self.signal(signal.SIGCONT)

    def kill(self):
        assert self.is_running
        self._child.kill()
        self.exit_status()

    def terminate(self):
        self._child.terminate()

    def exit_status(self, patience=PATIENCE):
        """Waits for the end. Whoever asks is the judge of the status."""
        self._must_exit_cleanly = False
        return self._child.wait(patience)

    def stop(self):
        self.thaw()
        self.terminate()
        try:
            status = self._child.wait(PROMPT_EXIT)
        finally:
            self._child.kill()
            self._child.wait()
        assert_no_sanitizer_report(self.log)
        if self._must_exit_cleanly:
            assert status == 0, f"{self.log_path.stem} exited with {status}"

    def _proc(self, name):
        return Path(f"/proc/{self.pid}/{name}").read_text()
