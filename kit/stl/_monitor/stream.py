"""The online monitor of a nested formula: the code that runs it, which is compiled once for all.

Each subformula is a *node* that reads its parts' values in order of time and passes on its own, as
far as they are known. A value is passed as a *segment*, "so much until such a cell", and is
forgotten once it is read. Cells are those of `time_grid.py`.

The nodes are described by `layout`, children first. What a node remembers of a run is in rows of
the simulator's table `w`, so it follows the run from lane to lane. Segments wait in linked queues,
in a `memory` that all the lanes share. The simulator's GPU kernel compiles these functions again,
with other meanings for the names `call` and `offset`.
"""

import numpy as np
from numba import cfunc, float64, int64, njit
from numba.core.types.misc import CPointer
from numpy.typing import NDArray

from kit.expr.code_generation import CACHE, call, offset

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

FOREVER = 8 * 10**15  # later than every cell, and still exact as a float

# The header of `layout`.
(
    NODES_END,
    INTERPRETER,  # its address
    LANES,  # which is the distance between rows
    SHARED,  # the first of the rows that the step and the monitor share
    FIRST_NODE,
) = range(5)

# Those rows.
(
    WAKE,  # 1 if the monitor should look at this lane
    FROM,  # the ends of the latest sojourn
    TO,
    EARLIEST,  # the times between which the inputs matter
    LATEST,
    TICK_RATE,
    COUNTDOWN,  # steps until the next look at the verdict,
    PERIOD,  # and between two looks
    SHARED_ROWS,
) = range(9)

# A node's fields in `layout`.
(
    KIND,
    ROWS,  # the first of its rows
    NEEDED,  # the last cell that its parent reads
    LAG,  # cells by which its parent sees it late, for `delta`
    NEAR,  # for an until: the ends of its interval,
    FAR,
    LAST,  # and the last cell that it searches
    CONTROLLING,  # the value of one part that settles the whole, or else −1
    ARITY,
    PARTS,  # where in `layout` to find those lists
    BYTECODE,
    NODE_SIZE,
) = range(12)
INPUT, POINTWISE, UNTIL = range(3)

# A node's rows.
(
    HEAD,  # the ends of its queue of segments
    TAIL,
    WRITTEN,  # the cell up to which it has written its own values,
    READ,  # and has read its parts'. An input keeps its last value here.
    CURRENT,  # its value in the cell that its parent has come to
    RESULT,  # of its expression
    NODE_ROWS,
) = range(7)

# `memory` starts with the list of freed segments, how much has ever been used, and how much is now.
FREE, EVER_USED, IN_USE, FIRST_SEGMENT = range(4)
END, VALUE, NEXT, SEGMENT_SIZE = range(4)
ROOM_FOR_A_TURN = 5 * SEGMENT_SIZE  # more than one turn of the loop in `catch_up` can write

# A look at the verdict costs many steps, so the longer a run has gone on, the rarer they become.
PERIOD_GROWTH = 1.5
LONGEST_PERIOD = 512


@njit(cache=CACHE)
def write(w: Floats, node: Integers, n: int, memory: Floats, value: float, end: float) -> None:
    """The node has `value` until just before cell `end`. Rows are `n` apart."""
    rows = node[ROWS]
    if end <= w[rows + WRITTEN * n]:
        return
    if end > node[NEEDED]:
        end = FOREVER
    w[rows + WRITTEN * n] = end
    end = min(end + node[LAG], FOREVER)
    tail = int(w[rows + TAIL * n])
    if w[rows + HEAD * n] and memory[tail + VALUE] == value:
        memory[tail + END] = end
        return
    segment = int(memory[FREE])
    if segment:
        memory[FREE] = memory[segment + NEXT]
    else:
        segment = FIRST_SEGMENT + int(memory[EVER_USED])
        memory[EVER_USED] += SEGMENT_SIZE
    memory[IN_USE] += SEGMENT_SIZE
    memory[segment + END], memory[segment + VALUE], memory[segment + NEXT] = end, value, 0
    if w[rows + HEAD * n]:
        memory[tail + NEXT] = segment
    else:
        w[rows + HEAD * n] = segment
    w[rows + TAIL * n] = segment


@njit(cache=CACHE)
def read(w: Floats, head: int, memory: Floats, cell: float) -> int:
    """The segment that holds `cell`, or 0 if it is not yet known. Earlier ones are freed."""
    segment = int(w[head])
    while segment and memory[segment + END] <= cell:
        w[head] = memory[segment + NEXT]
        memory[segment + NEXT], memory[FREE] = memory[FREE], segment
        memory[IN_USE] -= SEGMENT_SIZE
        segment = int(w[head])
    return segment


@njit(cache=CACHE, error_model="numpy")
def cell_at(time: float, latest: float, rate: float) -> float:
    """The cell of the first tick that is not before `time`."""
    if time > latest:
        return FOREVER
    tick = np.floor(time * rate + 0.5)
    if tick / rate < time:
        tick += 1
    return 2 * tick


@njit(cache=CACHE)
def catch_up(w: Floats, layout: Integers, node: Integers, memory: Floats, size: int) -> bool:
    """Let a node read all that its parts have written. Say whether there was room to."""
    n, rows = layout[LANES], node[ROWS]
    parts = offset(layout, node[PARTS])
    while memory[IN_USE] + FIRST_SEGMENT + ROOM_FOR_A_TURN <= size:
        # From `start` until just before `end`, none of the parts changes.
        start, end = w[rows + READ * n], float(FOREVER)
        controlled_until = 0.0
        all_known = True
        for i in range(node[ARITY]):
            segment = read(w, parts[i], memory, start)
            if segment:
                w[parts[i] + CURRENT * n] = memory[segment + VALUE]
                end = min(end, memory[segment + END])
                if node[CONTROLLING] >= 0 and memory[segment + VALUE] == node[CONTROLLING]:
                    controlled_until = max(controlled_until, memory[segment + END])
            else:
                all_known = False

        if controlled_until:  # false & anything, or true | anything
            end = controlled_until
            write(w, node, n, memory, float(node[CONTROLLING]), end)
        elif not all_known:
            return True
        elif node[KIND] == POINTWISE:
            call(layout[INTERPRETER], (w, 1, offset(layout, node[BYTECODE])))
            write(w, node, n, memory, w[rows + RESULT * n], end)
        else:
            # The undecided cells are those from which `left` has held so far, with no witness.
            right, near = w[parts[0] + CURRENT * n], node[NEAR]
            end = min(end, node[LAST] + 1)
            if node[ARITY] == 1 or w[parts[1] + CURRENT * n]:  # `left` holds, as always in F
                write(w, node, n, memory, right, end - (near if right else node[FAR]))
            else:
                if right and start % 2 == 0:  # an open cell has some of itself before a witness
                    write(w, node, n, memory, 1.0, start + 1 - near)
                write(w, node, n, memory, 0.0, start)
                write(w, node, n, memory, right if near == 0 else 0.0, end)
            if end > node[LAST]:
                end = FOREVER
                write(w, node, n, memory, 0.0, end)
        w[rows + READ * n] = end
    return False


@njit(cache=CACHE)
def observe(w: Floats, layout: Integers, memory: Floats, size: int, verdict: Floats) -> bool:
    """Take in a lane's sojourn, and look for its verdict if it is time. Say if there was room."""
    n, shared = layout[LANES], offset(w, layout[SHARED])
    if memory[IN_USE] + FIRST_SEGMENT + layout[NODES_END] > size:  # over two segments for each node
        return False
    start = cell_at(shared[FROM * n], shared[LATEST * n], shared[TICK_RATE * n])
    end = cell_at(shared[TO * n], shared[LATEST * n], shared[TICK_RATE * n])
    due = shared[COUNTDOWN * n] <= 0 or end == FOREVER
    for place in range(FIRST_NODE, layout[NODES_END], NODE_SIZE):
        node = offset(layout, place)
        rows = node[ROWS]
        if node[KIND] == INPUT:
            old, new = w[rows + READ * n], w[rows + RESULT * n]
            if new != old:
                write(w, node, n, memory, old, start)
                # No state is too brief to count.
                next_tick = min(w[rows + WRITTEN * n] + 2, FOREVER)
                write(w, node, n, memory, new, max(end, next_tick))
                w[rows + READ * n] = new
            elif due:
                write(w, node, n, memory, new, end)
    if not due:
        return True

    for place in range(FIRST_NODE, layout[NODES_END], NODE_SIZE):
        node = offset(layout, place)
        if node[KIND] != INPUT and not catch_up(w, layout, node, memory, size):
            return False
    shared[PERIOD * n] = min(PERIOD_GROWTH * shared[PERIOD * n], LONGEST_PERIOD)
    shared[COUNTDOWN * n] = shared[PERIOD * n]

    # The last node is the whole formula, and its first segment is its value at time 0.
    root = offset(layout, layout[NODES_END] - NODE_SIZE)
    answer = int(w[root[ROWS] + HEAD * n])
    if answer:
        verdict[0] = 1 if memory[answer + VALUE] else -1
        for place in range(FIRST_NODE, layout[NODES_END], NODE_SIZE):
            read(w, layout[place + ROWS], memory, FOREVER)  # frees all its segments
    return True


FLOATS = CPointer(float64)


@cfunc(int64(FLOATS, int64, CPointer(int64), FLOATS, int64, FLOATS), cache=CACHE)
def monitor(
    w: Floats, lanes: int, layout: Integers, memory: Floats, size: int, verdicts: Floats
) -> int:
    """Observe the lanes that the step has woken. Return 1 to be called again with more memory."""
    wake = offset(w, layout[SHARED] + WAKE * layout[LANES])
    woken = 0
    for lane in range(lanes):  # usually none is, and a sum finds that out in vector instructions
        woken += wake[lane] != 0
    if not woken:
        return 0
    for lane in range(lanes):
        if wake[lane] and verdicts[lane] == 0:
            if not observe(offset(w, lane), layout, memory, size, offset(verdicts, lane)):
                return 1
            wake[lane] = 0
    return 0
