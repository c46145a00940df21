"""A pytest plugin: with `--allowed-skips FILE`, any other skip fails the run.

Each line of the file holds a test or a test file, then a part of the reason for which it may skip.
"""

from pathlib import Path

import pytest


def pytest_addoption(parser):
    parser.addoption("--allowed-skips", type=Path, help="fail on a skip that this file lacks")


def pytest_configure(config):
    if path := config.getoption("allowed_skips"):
        config.pluginmanager.register(SkipGuard(path))


class SkipGuard:
    def __init__(self, path):
        self.path = path
        lines = [line.strip() for line in path.read_text().splitlines()]
        self.allowed = [line.partition(" ")[::2] for line in lines if line and line[0] != "#"]
        self.undeclared = []

    def pytest_runtest_logreport(self, report):
        if not report.skipped:
            return
        test = report.nodeid.partition("[")[0]
        reason = report.wasxfail if hasattr(report, "wasxfail") else report.longrepr[2]
        if not any(test == name and why.strip() in reason for name, why in self.allowed):
            self.undeclared.append(f"{report.nodeid}: {reason}")

    pytest_collectreport = pytest_runtest_logreport

    def pytest_sessionfinish(self, session):
        if self.undeclared and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter):
        if self.undeclared:
            terminalreporter.section(f"FAILED: skips that {self.path} does not allow", red=True)
            terminalreporter.line("\n".join(self.undeclared))
