"""What every lesson has in common: its skeleton, links, captions, cells and glossary."""

import ast
import re
from itertools import pairwise

import pytest
from helpers.notebooks import NOTEBOOKS, cells, sources

from kit.shipped import LESSONS

GLOSSARY = (LESSONS / "glossary.md").read_text(encoding="utf-8")
ENTRIES = [part for part in GLOSSARY.split("\n\n") if part.startswith("**")]
BOLD, LINK = re.compile(r"\*\*(.+?)\*\*"), re.compile(r"\]\(([^)]+)\)")
CAPTION = re.compile(r"\*[^*\s].*\*", re.DOTALL)
SKELETON = "A puzzle: ", "Break an assumption: ", "Exercises", "Summary"

every_lesson = pytest.mark.parametrize("lesson", NOTEBOOKS)


def paragraphs(lesson):
    return "\n\n".join(sources(lesson, "markdown")).split("\n\n")


def stem(text):
    """Enough to make "dropped" and "drops" one word, and "entries" another with "entry"."""
    bare = re.sub(r"(?<=\w{3})(ies|ied|y|ing|ed|es|e|s)\b", "", text.lower())
    return " ".join(["", *re.findall(r"\w+", re.sub(r"(\w)\1\b", r"\1", bare)), ""])


def draws(code):
    last = ast.parse(code).body[-1]
    if isinstance(last, ast.Expr) and isinstance(last.value, ast.Call):
        return re.match(r"plots\.(?!listing)|widgets\.|kit\.explore", ast.unparse(last.value.func))
    return None


@every_lesson
def test_a_lesson_is_stored_without_outputs(lesson):
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells(lesson))


@every_lesson
def test_a_lesson_opens_with_the_thread_and_links_to_its_neighbours(lesson):
    opening, *_, ending = sources(lesson, "markdown")
    before, after = (NOTEBOOKS.get(f"{int(lesson) + step:02}") for step in (-1, 1))
    assert "model → ask → check → repair" in opening.replace("**", "")
    assert {path.name for path in (before, after) if path} <= set(LINK.findall(opening))
    assert "glossary.md" in LINK.findall(opening)
    assert "**On the thread.**" in ending
    assert not after or after.name in LINK.findall(paragraphs(lesson)[-1])


@every_lesson
def test_a_lesson_follows_the_skeleton(lesson):
    text = "\n".join(sources(lesson, "markdown"))
    found = re.findall(f"^## ({'|'.join(SKELETON)})", text, re.MULTILINE)
    assert tuple(found) == (SKELETON[-1:] if lesson == "00" else SKELETON)
    numbers = [int(n) for n in re.findall(r"\*\*Exercise (\d+)\.\*\*", text)]
    assert numbers == list(range(1, len(numbers) + 1))


@every_lesson
def test_a_cell_fits_a_small_window(lesson):
    for lines in map(str.splitlines, sources(lesson, "code")):
        assert len(lines) <= 16, lines[0]
        assert [line for line in lines if len(line) > 74] == []


@every_lesson
def test_the_first_picture_is_a_widget(lesson):
    assert next(filter(None, map(draws, sources(lesson, "code"))))[0] == "widgets."


@every_lesson
def test_each_picture_is_followed_by_a_caption(lesson):
    for cell, after in pairwise([*cells(lesson), {"cell_type": None}]):
        if cell["cell_type"] == "code" and draws(code := "".join(cell["source"])):
            assert after["cell_type"] == "markdown", code
            assert CAPTION.fullmatch("".join(after["source"]).split("\n\n")[0]), code


@every_lesson
def test_curves_have_both_axes_labelled(lesson):
    for node in ast.walk(ast.parse("\n".join(sources(lesson, "code")))):
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "plots.curves":
            assert {"across", "up"} <= {given.arg for given in node.keywords}, ast.unparse(node)


def test_every_link_resolves():
    text = " ".join([GLOSSARY, *(part for lesson in NOTEBOOKS for part in paragraphs(lesson))])
    links = {link for link in LINK.findall(text) if "://" not in link}
    assert {link for link in links if not (LESSONS / link).is_file()} == set()


@every_lesson
def test_each_term_in_bold_is_in_the_glossary(lesson):
    """Bold also marks controls in captions, initials, numbers and headings that end in a stop."""
    known = {stem(term) for entry in ENTRIES for term in BOLD.findall(entry)}
    prose = (part for part in paragraphs(lesson) if not CAPTION.fullmatch(part))
    bold = {words for part in prose for words in BOLD.findall(part)}
    terms = {words for words in bold if re.search("[a-zA-Z]{2}", words) and words[-1] not in ".:,?"}
    assert {term for term in terms if stem(term) not in known} == set()


def test_the_glossary_links_each_term_to_lessons_that_use_it():
    texts = {path.name: stem(" ".join(paragraphs(n))) for n, path in NOTEBOOKS.items()}
    for entry in ENTRIES:
        assert LINK.findall(entry), entry
        for link in LINK.findall(entry):
            assert any(stem(term) in texts[link] for term in BOLD.findall(entry)), (link, entry)


def test_the_glossary_is_in_alphabetical_order():
    heads = [re.findall(r"\w+", BOLD.match(entry)[1].lower().replace("'", "")) for entry in ENTRIES]
    assert [(a, b) for a, b in pairwise(heads) if a >= b] == []
