import re
from pathlib import Path

HERE = Path(__file__).parent
DOCS = HERE.parents[1] / "docs"


def test_documented_tracking_loop_runs(capsys):
    page = (DOCS / "console.md").read_text(encoding="utf-8")
    code, output = re.search(r"```python\n(.*?)```.*?```text\n(.*?)```", page, re.DOTALL).groups()
    exec(code, {})
    assert capsys.readouterr().out == output


def test_behaviour_table_names_real_tests():
    named = set(re.findall(r"`(test_\w+)`", (DOCS / "api-behaviours.md").read_text(encoding="utf-8")))
    source = "".join(path.read_text(encoding="utf-8") for path in HERE.glob("test_*.py"))
    assert named
    assert named <= set(re.findall(r"def (test_\w+)", source))
