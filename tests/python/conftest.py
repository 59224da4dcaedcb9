"""These tests need the package installed, with its command beside the interpreter."""

import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]


def pytest_configure(config):
    config.addinivalue_line("filterwarnings", "ignore::hiersim.InputWarning")


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def repository():
    return REPOSITORY


@pytest.fixture
def command():
    def run(words, *more, status=0):
        program = Path(sys.executable).with_name("hiersim")
        done = subprocess.run([program, *words.split(), *more], capture_output=True, check=False)
        assert done.returncode == status, done.stderr.decode()
        return done.stdout.decode()

    return run
