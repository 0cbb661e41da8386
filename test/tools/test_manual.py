"""The manual's links lead somewhere, in the source tree and in an installation."""

import re
from urllib.parse import unquote, urlsplit

import pytest

markdown_it = pytest.importorskip("markdown_it")
PARSER = markdown_it.MarkdownIt("commonmark").enable("table")
SOURCE_PATH = re.compile(r"(bench|build-aux|docs|examples|include|src|test|tools)/[a-z0-9_./*-]+")


def spans(page):
    """The page's inline tokens: text, code, links and images."""
    return [span for block in PARSER.parse(page.read_text("utf-8")) for span in block.children or ()]


def anchors(page):
    """Those that GitHub makes for the headings."""
    blocks = PARSER.parse(page.read_text("utf-8"))
    titles = [text.content for block, text in zip(blocks, blocks[1:]) if block.type == "heading_open"]
    names = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
    return {name + (f"-{n}" if (n := names[:i].count(name)) else "") for i, name in enumerate(names)}


def links(page):
    """The text, file and anchor of each link that is not to the web."""
    for span in spans(page):
        text = unquote(span.attrs.get("href") or span.attrs.get("src") or "")
        url = urlsplit(text)
        if text and not url.scheme:
            yield text, (page.parent / url.path if url.path else page).resolve(), url.fragment


def dead_links(pages):
    return [
        f"{page}: {text}"
        for page in pages
        for text, file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]


def manual(root):
    return [root / "README.md", *sorted(root.glob("docs/**/*.md"))]


def test_dead_files_pictures_and_anchors_are_found(tmp_path):
    page = tmp_path / "a.md"
    page.write_text(
        "# A `b.c` &d\n## Files\n## Files\n\n[1](#a-bc-d) [2](a.md#files-1) [3](https://example.org/x.md)\n\n"
        "    # Code\n    [4](code.md)\n\n| x |\n|---|\n| [5](b.md) |\n\n![6](c.png) [a\nb](#code)\n"
    )
    assert dead_links([page]) == [f"{page}: {text}" for text in ("b.md", "c.png", "#code")]


def test_no_link_is_dead_in_the_source_tree(source):
    assert dead_links([*manual(source), *source.glob("dat/**/*.md")]) == []


def test_the_whole_manual_is_installed_and_no_link_is_dead_there(source, prefix):
    installed = prefix / "share/doc/bornwald"
    assert manual(installed) == [installed / page.relative_to(source) for page in manual(source)]
    pages = list(prefix.rglob("*.md"))
    assert dead_links(pages) == []
    assert all(file.is_relative_to(prefix.resolve()) for page in pages for _, file, _ in links(page))


def test_every_page_can_be_reached_from_the_readme(source):
    reached = [source / "README.md"]
    for page in reached:
        reached += {file for _, file, _ in links(page) if file.suffix == ".md" and file not in reached}
    assert set(manual(source)) - set(reached) == set()


def test_the_source_files_that_the_manual_names_exist(source):
    missing = [
        f"{page}: {span.content}"
        for page in manual(source)
        for span in spans(page)
        if span.type == "code_inline"
        and SOURCE_PATH.fullmatch(span.content)
        and not any(source.glob(span.content))
    ]
    assert missing == []


def test_the_pages_that_comments_name_exist(source):
    files = [file for folder in ("include", "src", "tools") for file in (source / folder).rglob("*")]
    missing = [
        f"{file}: {page}"
        for file in filter(lambda file: file.is_file(), files)
        for page in re.findall(r"\bdocs/[\w/-]+\.md", file.read_text("utf-8", "replace"))
        if not (source / page).is_file()
    ]
    assert missing == []
