"""Every command and Python example of the tutorials runs as written, and prints what the page shows."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def shows(shown, printed):
    """Whether the shown lines were printed, in order. `...` stands for any text, and line breaks may move."""
    pieces = [" ".join(piece.split()) for piece in re.split(r"\.\.\.|\n", shown)]
    return re.search(".*?".join(re.escape(piece) for piece in pieces if piece), " ".join(printed.split()))


@pytest.fixture
def follow(command, capsys, tmp_path, monkeypatch):
    """Follows a tutorial, in a folder that holds only the examples."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)

    def run(line):
        program, *arguments = shlex.split(line, comments=True)
        if program == "python":
            runpy.run_path(*arguments, run_name="__main__")
            return capsys.readouterr().out
        assert program == "framepace"
        done = command(*arguments)
        assert done.returncode == (1 if line.endswith("# exits with status 1") else 0), done
        return done.stdout

    def follow(name):
        page = (ROOT / "docs" / name).read_text(encoding="utf-8")
        variables, printed = {}, ""
        for language, block in re.findall(r"```(\w*)\n(.*?)```", page, re.DOTALL):
            if language == "console":
                printed = "".join(map(run, block.splitlines()))
            elif language == "python":
                exec(block, variables)
                printed = capsys.readouterr().out
            elif language == "text":
                assert shows(block, printed), f"The page shows:\n{block}\nThe output is:\n{printed}"
            elif language == "toml":
                assert any(
                    block in path.read_text(encoding="utf-8") for path in Path().glob("examples/*.toml")
                )
            else:
                assert language == "cpp"
                header = Path("pacer.h").read_text(encoding="utf-8")
                assert all(f" {method}(" in header for method in re.findall(r"pacing\.(\w+)", block))

    return follow


def test_from_a_capture_to_a_header_a_gate_and_a_devkit_check(follow):
    follow("tutorial-game.md")
    assert Path("my-fit/report.html").stat().st_size
    assert "<failure" in Path("pacing.xml").read_text(encoding="utf-8")


def test_from_a_study_to_a_figure(follow):
    follow("tutorial-study.md")
    assert len(Path("out.csv").read_text(encoding="utf-8").splitlines()) == 1 + 87
    assert Path("offsets.pdf").read_bytes().startswith(b"%PDF")
    assert Path("timeline.png").read_bytes().startswith(b"\x89PNG")
