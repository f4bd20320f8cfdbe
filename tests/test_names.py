import ast
from collections import Counter
from pathlib import Path

import matgate as package


def test_a_public_class_name_means_one_thing():
    names = Counter(
        node.name
        for path in Path(package.__file__).parent.rglob("*.py")
        for node in ast.parse(path.read_text()).body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    )
    assert [name for name, count in names.items() if count > 1] == []
