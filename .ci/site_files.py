"""A hook of MkDocs, which makes a site of the README, `docs/` and the files that they link to.

Every file keeps its path from the top of the repository, so one relative link serves both the
site and a reader of the plain files.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

TOP = Path(__file__).resolve().parent.parent
RELATIVE_LINK = re.compile(r"\]\(([^):#]+)[#)]")
CODE = re.compile(r"`[^`]*`")


def manual_files() -> set[str]:
    """A link that leads to no file is left for MkDocs to report."""
    pending = [
        "README.md",
        *(page.relative_to(TOP).as_posix() for page in TOP.glob("docs/**/*.md")),
    ]
    found: set[str] = set()
    while pending:
        path = pending.pop()
        if path in found or not (TOP / path).is_file():
            continue
        found.add(path)
        if path.endswith(".md"):
            links = RELATIVE_LINK.findall((TOP / path).read_text(encoding="utf-8"))
            pending += [posixpath.normpath(f"{path}/../{link}") for link in links]
    return found


def on_files(files: Files, config: MkDocsConfig) -> Files:
    theme = [file for file in files if file.src_dir != config.docs_dir]
    ours = [
        File(path, str(TOP), config.site_dir, config.use_directory_urls)
        for path in sorted(manual_files())
    ]
    return Files(theme + ours)


def on_page_markdown(markdown: str, **_: object) -> str:
    """In a table's code, GitHub needs a backslash before a bar, and MkDocs would show it."""
    return "\n".join(
        CODE.sub(lambda code: code[0].replace("\\|", "|"), line) if line.startswith("|") else line
        for line in markdown.split("\n")
    )
