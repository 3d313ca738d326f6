import re

from support import REPOSITORY, python, run


def test_the_examples_of_the_manual_run():
    examples = re.findall(r"```python\n(.*?)```", (REPOSITORY / "docs/python.md").read_text(), re.DOTALL)
    output = run(*python("\n".join(examples)))
    assert output.splitlines()[1:3] == ["EventKind.INSERTED base ['speed'] 0.5", "ann"]
