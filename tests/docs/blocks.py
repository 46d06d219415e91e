"""Finds the code in a page.

The line before a fence may be <!-- not run: REASON -->, or <!-- file: NAME --> for a block that others use. The blocks
of setup/PAGE.md come before the page's own, and define what it takes for granted.
"""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

FENCED = r"(?:<!-- (?P<marker>not run|file): (?P<detail>.+?) -->\n *)?```(?P<language>\w*)\n(?P<code>(?s:.*?))^ *```$"
INDENTED = r"(?<=\n\n)(?P<commands>    fempinn .*\n(?:    .*\n)*)"
NOT_CODE = ("text", "json", "math")
DEFINITION = re.compile(r"^(?:struct|class) \w+ \{.*\n(?s:.*?)^\};$", re.MULTILINE)


@dataclass
class Block:
    page: Path
    line: int
    language: str
    code: str
    file: str | None

    @property
    def is_cpp_fragment(self):
        return self.language == "cpp" and not self.file and "int main(" not in self.code


def blocks_to_run(page):
    blocks = []
    for path in filter(Path.exists, [HERE / "setup" / page.name, page]):
        text = path.read_text()
        for found in re.finditer(f"{FENCED}|{INDENTED}", text, re.MULTILINE):
            part, language = ("commands", "sh") if found["commands"] else ("code", found["language"])
            if found["marker"] != "not run" and (found["marker"] or language not in NOT_CODE):
                line = text.count("\n", 0, found.start(part)) + 1
                blocks.append(Block(path, line, language, textwrap.dedent(found[part]), found["detail"]))
    return blocks


def fragment_program():
    """One program for the C++ fragments of all pages, since each compilation costs seconds. Its argument is a page.

    A page's fragments make one function, each in a scope inside the last. Includes and types go before it.
    """
    includes, pages, calls = ["#include <string_view>", "#include <fempinn/fempinn.hpp>"], [], []
    for number, page in enumerate(PAGES):
        fragments = [block for block in blocks_to_run(page) if block.is_cpp_fragment]
        types, body = "", ""
        for block in fragments:
            includes += re.findall(r"^#include.*", block.code, re.MULTILINE)
            types += "\n".join(DEFINITION.findall(block.code))
            statements = re.sub(r"^#include.*", "", block.code, flags=re.MULTILINE)
            statements = DEFINITION.sub(lambda found: "\n" * found[0].count("\n"), statements)
            body += f'{{\n#line {block.line} "{block.page}"\n{statements}'
        pages.append(f"namespace page{number} {{\n{types}\nvoid fragments() {{{body}{'}' * len(fragments)}}}\n}}")
        calls.append(f'if (std::string_view(words[1]) == "{page.name}") page{number}::fragments();')
    return "\n".join([*includes, "using namespace fempinn;", *pages, "int main(int, char** words) {", *calls, "}\n"])
