import shutil
import subprocess
from pathlib import Path

import pytest

STAND_IN = Path(__file__).with_name("stand_in")
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wsign-conversion", "-Wshadow", "-Werror"]


@pytest.fixture(params=["g++", "clang++", "x86_64-w64-mingw32-g++"])
def any_compiler(request):
    return request.param


@pytest.fixture
def build(tmp_path):
    """Runs a compiler in the test's folder, where any warning is an error. An absent one skips the test."""

    def run(compiler, *arguments):
        if not shutil.which(compiler):
            pytest.skip(f"there is no {compiler}")
        command = [compiler, *WARNINGS, "-ffp-contract=off", "-I", STAND_IN, "-I", ".", *arguments]
        built = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert built.returncode == 0, built.stderr

    return run
