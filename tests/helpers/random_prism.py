"""Random PRISM models and properties, for comparing the kit with other ways to the answer."""

import random

RELATIONS = ["=", "<", "<=", ">", ">=", "!="]
SPLITS = [["1"], ["0.5", "0.5"], ["1/3", "2/3"], ["p", "1-p"], ["0.2", "0.7", "0.1"]]


def module(body, before="", after="", kind="dtmc"):
    """A model of one module, with some declarations before and after it."""
    return f"{kind} {before}\nmodule m {body} endmodule\n{after}"


def listed_model(seed, kind="dtmc"):
    """A module with a command for most states, in several styles, a copy of it, and a third."""
    rng = random.Random(seed)
    n, low, wide = rng.randint(40, 60), rng.randint(-3, 3), rng.choice(["", "w : [0..1000000000];"])
    lines = [kind, "const double p = 0.3;", "global g : [0..1];", "module other t : [0..1];"]
    lines += [wide, wide.replace("w", "v"), "[] t=0 & s=5 -> (t'=1); endmodule"]
    lines += [f"module listed s : [{low}..{low + n}]; b : bool;"]

    def update():
        extra = rng.choice(["", "", "&(b'=true)", " & ( b' = false )", "&(g'=1)"])
        return rng.choice(["true", *[f"(s'={rng.randint(low, low + n)}){extra}"] * 9])

    for state in rng.choices(range(low, low + n), k=n) + list(range(low, low + n - 1)):
        guard = rng.choice([f"s={state}"] * 6 + [f"( s = {state} )", f"s={state} & b=false"])
        weights = rng.choice([*SPLITS, ["0", "1"], ["25e-2", "0.75"], ["g/2", "1-g/2"]])
        branches = " +\n".join(f"{weight}:{update()}" for weight in weights)
        lines.append(f"[] {guard} -> {rng.choice([branches] * 5 + [update()])}; // [] s=0 -> true;")
    lines.append("endmodule")
    if seed % 4 == 0:
        lines.append("module copy = listed [s=z, b=c] endmodule")
    lines.append(f'label "one" = {" | ".join(f"s={rng.randint(0, 3 * n)}" for _ in range(n))};')
    lines.append("rewards [] b : 1;" if kind == "dtmc" else "rewards")
    for _ in range(n):
        a, b = (f"s{rng.choice(RELATIONS)}{rng.randint(0, n)}" for _ in "ab")
        lines.append(f"{a} & {rng.choice([b, 'b', 't=1', 's<7.5'])} : {rng.choice([2, 'g+1'])};")
    return "\n".join([*lines, "endrewards"])


LISTED_QUESTIONS = ['P=? [F<=4 "one"]', "P=? [!b U t=1]", "R=? [C<=5]"]


class RandomModel:
    def __init__(self, seed, kind="dtmc"):
        self.rng = rng = random.Random(seed)
        modules = {
            f"m{i}": [f"x{i}", f"b{i}"][: rng.randint(1, 2)] for i in range(rng.randint(1, 2))
        }
        self.ranges = {
            name: (rng.randint(-1, 1), rng.randint(2, 3)) for name in ["g", "x0", "x1", "x2"]
        }
        self.names = ["g", *(name for own in modules.values() for name in own)]
        lines = [kind, "const double p = 0.3;", "const int K = 2;", f"global {self.declare('g')}"]
        lines.append(f"formula f = {self.number()};")
        actions = {""}
        for module, own in modules.items():
            lines += [f"module {module}", *map(self.declare, own)]
            for _ in range(rng.randint(2, 5)):
                actions.add(action := rng.choice(["", "", "a", "b"]))
                lines.append(self.command(action, own if action else [*own, "g"], kind))
            lines.append("endmodule")
        if rng.random() < 0.4:
            lines.append("module copy = m0 [x0=y0, a=b, b=a" + ", b0=c0" * ("b0" in self.names))
            lines[-1] += "] endmodule"
        lines += [f'label "{name}" = {self.condition()};' for name in ("one", "two")]
        lines += ['rewards "r"', f"{self.condition()} : 1.5;", "f>0 : f/2;"]
        lines += [f"[{rng.choice(sorted(actions))}] {self.condition()} : 2;", "endrewards"]
        self.text = "\n".join(lines)

    def declare(self, name):
        if name[0] == "b":
            return f"{name} : bool init {self.rng.choice(['true', 'false'])};"
        low, high = self.ranges[name]
        return f"{name} : [{low}..{high}] init {self.rng.randint(low, high)};"

    def number(self):
        x, y = (self.rng.choice([n for n in self.names if n[0] != "b"]) for _ in "xy")
        forms = [x, f"{x}+1", f"{x}-1", "K", "1", f"{x}*{y}", f"mod({x}+7,3)", f"floor({x}/2)"]
        return self.rng.choice([*forms, f"({x}>{y} ? {x} : 0)", f"max({x},{y},1)"])

    def condition(self, depth=1):
        rng, name = self.rng, self.rng.choice(self.names)
        if depth and rng.random() < 0.5:
            joint = rng.choice(["&", "|", "|", "=>"])
            return f"({self.condition(depth - 1)} {joint} {self.condition(depth - 1)})"
        if name[0] == "b":
            return rng.choice([name, f"!{name}", f"{name}=false"])
        return f"{name}{rng.choice(['=', '!=', '<', '>=', '!='])}{self.number()}"

    def command(self, action, own, kind):
        rng, (low, high) = self.rng, self.ranges["g"]
        share = f"(g-({low}))/{high - low}"
        weights = rng.choice([*SPLITS, [share, f"1-{share}"]])
        if kind == "ctmc":
            weights = [f"{rng.randint(1, 4)}*({weight})" for weight in weights]
        branches = []
        for weight in weights:
            updates = [self.update(name) for name in own if rng.random() < 0.7]
            branches.append(f"{weight} : {' & '.join(updates) or 'true'}")
        return f"[{action}] {self.condition()} -> {' + '.join(branches)};"

    def update(self, name):
        if name[0] == "b":
            return f"({name}'={self.rng.choice(['true', 'false', self.condition(0)])})"
        low, high = self.ranges[name]
        moved = f"min(max({self.number()},{low}),{high})"
        return f"({name}'={self.rng.choice([moved, moved, self.rng.randint(low, high)])})"

    def questions(self):
        a, b, k = self.rng.choice(['"one"', self.condition()]), '"two"', self.rng.randint(1, 5)
        paths = [f"F {b}", f"{a} U {b}", f"G {a}", f"X {a}", f"F<={k} {b}", f"{a} U<={k + 22} {b}"]
        paths += [f"F[{k},{k + 2}] {b}", f"F P>0.4321 [X {b}]"]
        rewards = [f"F {b}", "C", f"C<={k}", f"I={k}", "S"]
        return [*(f"P=? [{p}]" for p in paths), *(f"R=? [{r}]" for r in rewards), f"S=? [{a}]"]
