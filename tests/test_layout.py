import ast
import doctest
import subprocess
import sys

import pytest
from helpers import ROOT

import east.detector
import icdar
import lanms


def test_the_library_imports_no_research_code_and_no_tensorflow():
    forbidden = {path.stem for path in ROOT.glob("*.py")} | {"nets", "training", "tensorflow", "tf_slim"}
    for path in [*ROOT.glob("east/**/*.py"), *ROOT.glob("lanms/*.py")]:
        nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
        imported = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
        imported += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
        assert not forbidden & {name.split(".")[0] for name in imported}, path


def test_readers_and_onnx_detection_do_not_load_tensorflow():
    check = "import sys, eval, multigpu_train; sys.exit('tensorflow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], cwd=ROOT).returncode == 0


@pytest.mark.parametrize("module", [east.detector, icdar, lanms])
def test_docstring_examples(module, monkeypatch):
    monkeypatch.chdir(ROOT)
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed
