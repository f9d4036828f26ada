"""What a solved lesson is held to. This runs in the lesson's kernel: see solved_lessons.py."""

from importlib import import_module

from helpers.notebooks import tasks
from kit.exercises import Exercise


class ExerciseChecks:
    def __init__(self, lesson, names):
        self.exercises, self.names = tasks(lesson, Exercise), names
        self.wrong_answers = import_module(f"helpers.wrong_answers.lesson{lesson}").WRONG_ANSWERS
        self.solved, self.unsolved = {}, {}  # what answer cells have defined, and would have

    def attempt(self, name, blank, check):
        """Try the blank, the solution and each wrong answer, with the other exercises skipped."""
        self.before = dict(self.names)
        skipped = {key for key, value in self.solved.items() if self.names.get(key) is value}
        start = {key: value for key, value in self.names.items() if key not in skipped}
        start |= {key: self.unsolved[key] for key in skipped & self.unsolved.keys()}

        def feedback(code):
            exec(code, names := dict(start))
            return eval(check, names)

        exercise = self.exercises[name]
        assert feedback(blank).status == "not tried"
        assert (solution := feedback(exercise.code)).status == "passed", solution
        for old, new, reply in self.wrong_answers[name]:
            mistaken = feedback(exercise.code.replace(old, new, 1))
            assert mistaken.status == "wrong", (old, new)
            assert reply in mistaken.message, (old, new, mistaken)
        for nonsense in None, "", 0, 0.5, [], {}, object(), print, lambda *_: 0.5:
            assert exercise.check(nonsense).status == "wrong", nonsense
        exec(blank, start)
        self.unsolved = start

    def passed(self, feedback):
        assert feedback.status == "passed", feedback
        self.solved |= {k: v for k, v in self.names.items() if self.before.get(k) is not v}
        return feedback

    def predicted(self, feedback):
        assert feedback.status == "committed", feedback
        assert feedback.folds[0][1].startswith("**Yes")
        return feedback
