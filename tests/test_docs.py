"""The manual's links resolve, and its `descent` commands parse."""

import re
import shlex
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from descent_grader.cli.main import build_parser

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("benchmarks/*/*.md")])
PARSER = build_parser()
SUBPARSERS = PARSER._subparsers._group_actions[0].choices
parametrize_pages = pytest.mark.parametrize(
    "page", PAGES, ids=[str(page.relative_to(ROOT)) for page in PAGES]
)


def parse_tokens(page):
    """Return the block tokens of `page`, each followed by its inline tokens."""
    blocks = MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))
    return [token for block in blocks for token in (block, *(block.children or ()))]


def list_anchors(page):
    """Return the anchors that GitHub generates for the headings of `page`."""
    tokens = parse_tokens(page)
    return [
        re.sub(r"[^\w -]", "", tokens[index + 1].content.lower()).replace(" ", "-")
        for index, token in enumerate(tokens)
        if token.type == "heading_open"
    ]


def list_relative_links(page):
    links = []
    for token in parse_tokens(page):
        links += [token.attrs[name] for name in ("href", "src") if name in token.attrs]
        if token.type.startswith("html_"):
            links += re.findall(r'src="([^"]+)"', token.content)
    return [link for link in links if "://" not in link]


def list_commands(page, token_types):
    return [
        line
        for token in parse_tokens(page)
        if token.type in token_types and token.info in ("", "sh")
        for line in token.content.splitlines()
        if line.startswith("descent ")
    ]


@parametrize_pages
def test_links_resolve(page):
    broken_links = []
    for link in list_relative_links(page):
        relative_path, _, anchor = link.partition("#")
        target = page.parent / relative_path if relative_path else page
        if not target.exists() or (anchor and anchor not in list_anchors(target)):
            broken_links.append(link)
    assert not broken_links


@parametrize_pages
def test_commands_and_options_exist(page):
    for command in list_commands(page, ("fence", "code_inline")):
        name, *arguments = shlex.split(command, comments=True)[1:]
        options = {argument for argument in arguments if argument.startswith("--")}
        assert options <= set(re.findall(r"--[\w-]+", SUBPARSERS[name].format_help())), command


@parametrize_pages
def test_commands_in_code_blocks_parse(page):
    for command in list_commands(page, ("fence",)):
        PARSER.parse_args(shlex.split(command, comments=True)[1:])


def test_readme_links_to_every_page():
    expected_links = {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")}
    assert expected_links <= set(list_relative_links(ROOT / "README.md"))


def test_every_command_and_option_is_documented():
    text = "\n".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/*.md"))
    commands = [
        command for page in PAGES for command in list_commands(page, ("fence", "code_inline"))
    ]
    assert {command.split()[1] for command in commands} == set(SUBPARSERS)
    options = {
        option
        for parser in SUBPARSERS.values()
        for option in re.findall(r"--[\w-]+", parser.format_usage())
    }
    assert options - set(re.findall(r"--[\w-]+", text)) == set()
