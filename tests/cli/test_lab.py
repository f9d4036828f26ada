from urllib.error import HTTPError

import pytest
from helpers.jupyterlab import get, running_lab

from kit import KitError, cli
from kit.cli import lab
from kit.shipped import LESSONS


def test_the_whole_course_is_copied_once_and_never_overwritten(tmp_path):
    first = lab.copy_lessons(tmp_path / "my course")
    assert first.name == "00_start_here.ipynb"
    for original in [*LESSONS.glob("*.ipynb"), *LESSONS.glob("*.md")]:
        assert first.with_name(original.name).read_bytes() == original.read_bytes()
    first.write_text("my work")
    lab.copy_lessons(tmp_path / "my course")
    assert first.read_text() == "my work"


def test_a_learner_is_told_of_the_courses_changes_but_not_their_own(tmp_path, monkeypatch, capsys):
    course, mine = tmp_path / "course", tmp_path / "mine"
    (course / ".ipynb_checkpoints").mkdir(parents=True)
    for name in "a.ipynb", "b.ipynb", ".ipynb_checkpoints/a.ipynb":
        (course / name).write_text("old")
    monkeypatch.setattr(lab, "LESSONS", course)
    lab.copy_lessons(mine)
    assert not (mine / ".ipynb_checkpoints").exists()
    (mine / "a.ipynb").write_text("my work")
    (course / "b.ipynb").write_text("new")
    lab.copy_lessons(mine)
    assert "has changed 'b.ipynb' since" in capsys.readouterr().out
    assert (mine / "b.ipynb").read_text() == "old"
    (mine / "b.ipynb").rename(mine / "my b.ipynb")
    for _ in range(2):
        lab.copy_lessons(mine)
    assert (mine / "b.ipynb").read_text() == "new"
    assert not capsys.readouterr().out


@pytest.mark.parametrize("folder", [LESSONS, "clone", "clone/lessons"])
def test_the_originals_are_not_opened_for_editing(tmp_path, folder):
    for part in "kit/shipped.py", "lessons":
        (tmp_path / "clone" / part).mkdir(parents=True)
    with pytest.raises(KitError, match="would block updates"):
        lab.copy_lessons(tmp_path / folder)


def test_a_folder_that_cannot_be_used_is_explained(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SystemExit, match="Cannot put the lessons in"):
        cli.main(["lab", str(tmp_path / "file")])


def test_the_lab_wants_its_token_and_listens_only_on_this_computer(tmp_path):
    with running_lab(tmp_path, config={"ServerApp": {"ip": "0.0.0.0"}}) as info:
        assert info["hostname"] == "127.0.0.1"
        assert b"00_start_here.ipynb" in get(info, "api/contents")
        with pytest.raises(HTTPError, match="403"):
            get(info, "api/contents", token=False)
