"""Parsing the manual's Markdown pages."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = sorted(
    path.relative_to(ROOT).as_posix() for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
)
RECIPES_PAGE = "docs/development/recipes.md"
CODE_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


class CodeBlock(NamedTuple):
    language: str
    text: str

    @property
    def commands(self):
        """The lines of a shell block, with continuations joined and comments removed."""
        if self.language != "sh":
            return []
        return re.sub(r" +# .*", "", self.text.replace("\\\n", "")).splitlines()

    @property
    def file_path(self):
        """The path in the first line of a Python block that is a whole file, or None."""
        match = re.match(r"# (\S+\.py)\n", self.text)
        return match[1] if match and self.language == "python" else None


def read_code_blocks(page):
    text = (ROOT / page).read_text("utf-8")
    return [CodeBlock(*match) for match in CODE_BLOCK.findall(text)]
