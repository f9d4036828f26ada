"""What a solved lesson is held to. This runs in the lesson's kernel: see solved.py."""

from importlib import import_module

from helpers.notebooks import tasks
from kit.exercises import Exercise


class Trials:
    def __init__(self, lesson, names):
        self.exercises, self.names = tasks(lesson, Exercise), names
        self.slips = import_module(f"helpers.wrong_answers.lesson{lesson}").SLIPS
        self.solved, self.unsolved = {}, {}  # what answer cells have defined, and would have

    def attempt(self, name, blank, check):
        """Try the blank, the solution and its slips, as a learner who skipped the others would."""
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
        for old, new, reply in self.slips[name]:
            slip = feedback(exercise.code.replace(old, new, 1))
            assert slip.status == "wrong", (old, new)
            assert reply in slip.message, (old, new, slip)
        for nonsense in None, "", 0, 0.5, [], {}, object(), print, lambda *_: 0.5:
            assert exercise.check(nonsense).status == "wrong", nonsense
        exec(blank, start)
        self.unsolved = start

    def passed(self, feedback):
        assert feedback.status == "passed", feedback
        self.solved |= {k: v for k, v in self.names.items() if self.before.get(k) is not v}
        return feedback

    def foresaw(self, feedback):
        assert feedback.status == "committed", feedback
        assert feedback.folds[0][1].startswith("**Yes")
        return feedback
