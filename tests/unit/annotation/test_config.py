"""The annotator configuration, which the plan stage imports."""

import subprocess
import sys


def test_configuration_modules_import_no_heavy_library():
    code = "import sys, cogledger.annotation.config, cogledger.llm.rewrite; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "openai", "torch"} & set(modules)
