"""The monitor for nested formulas and `delta`, which is the same for all and is compiled once.

Each subformula is a *node* that reads its parts' values in order of time and passes on its own, as
far as they are known. A value is passed as a *piece*, "so much until such a cell", and is forgotten
once it is read. Cells are those of `clock.py`.

The nodes are described by `layout`, children first. What a node remembers of a run is in rows of
the simulator's table, so it follows the run from lane to lane. Pieces wait in linked queues, in a
`memory` that all the lanes share.
"""

import numpy as np
from numba import cfunc, float64, int64, njit
from numba.core.types.misc import CPointer
from numpy.typing import NDArray

from kit.expr._codegen.intrinsics import CACHE, call, offset

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

FOREVER = 8 * 10**15  # later than every cell, and still exact as a float

# `layout` begins with where its nodes end, the address of the tape player, the distance between
# rows, and the first of the rows that the step and the monitor share.
PAST, PLAYER, LANES, SHARED, FIRST_NODE = range(5)
WAKE, FROM, TO, EARLIEST, REACH, RATE, COUNTDOWN, PATIENCE = range(8)

# A node in `layout`. PARTS and TAPE say where in `layout` to find those lists.
KIND, ROWS, NEEDED, LAG, NEAR, FAR, LAST, DECISIVE, ARITY, PARTS, TAPE, NODE = range(12)
INPUT, POINTWISE, UNTIL = range(3)
# Its rows: its queue, how far it has got, the value that its reader is at, and its latest result.
HEAD, TAIL, WRITTEN, READ, OFFERED, RESULT, NODE_ROWS = range(7)

FREE, FRESH, IN_USE, FIRST_PIECE = range(4)  # the start of `memory`
END, VALUE, NEXT, PIECE = range(4)

MOST_PATIENCE = 512  # steps between two looks at whether the verdict is known


@njit(cache=CACHE)
def write(w: Floats, node: Integers, n: int, memory: Floats, value: float, end: float) -> None:
    """The node has `value` until just before cell `end`. Its reader sees that LAG cells later."""
    me = node[ROWS]
    if end <= w[me + WRITTEN * n]:
        return
    end = w[me + WRITTEN * n] = end if end <= node[NEEDED] else FOREVER
    end = min(end + node[LAG], FOREVER)
    tail = int(w[me + TAIL * n])
    if w[me + HEAD * n] and memory[tail + VALUE] == value:
        memory[tail + END] = end
        return
    piece = int(memory[FREE])
    if piece:
        memory[FREE] = memory[piece + NEXT]
    else:
        piece = FIRST_PIECE + int(memory[FRESH])
        memory[FRESH] += PIECE
    memory[IN_USE] += PIECE
    memory[piece + END], memory[piece + VALUE], memory[piece + NEXT] = end, value, 0
    if w[me + HEAD * n]:
        memory[tail + NEXT] = piece
    else:
        w[me + HEAD * n] = piece
    w[me + TAIL * n] = piece


@njit(cache=CACHE)
def read(w: Floats, head: int, memory: Floats, cell: float) -> int:
    """The piece that holds `cell`, or 0 if it is not yet known. Earlier ones are freed."""
    piece = int(w[head])
    while piece and memory[piece + END] <= cell:
        w[head] = memory[piece + NEXT]
        memory[piece + NEXT], memory[FREE] = memory[FREE], piece
        memory[IN_USE] -= PIECE
        piece = int(w[head])
    return piece


@njit(cache=CACHE, error_model="numpy")
def cell_at(time: float, reach: float, rate: float) -> float:
    """The first tick that is not before `time`."""
    if time > reach:
        return FOREVER
    tick = np.floor(time * rate + 0.5)
    return 2 * (tick + (tick / rate < time))


@njit(cache=CACHE)
def catch_up(w: Floats, layout: Integers, node: Integers, memory: Floats, size: int) -> bool:
    """Let a node read all that its parts have written. Say whether there was room to."""
    n, me, parts = layout[LANES], node[ROWS], offset(layout, node[PARTS])
    while memory[IN_USE] + FIRST_PIECE + 5 * PIECE <= size:
        start, end, decided, known = w[me + READ * n], float(FOREVER), 0.0, True
        for i in range(node[ARITY]):
            piece = read(w, parts[i], memory, start)
            known &= piece != 0
            if piece:
                w[parts[i] + OFFERED * n] = memory[piece + VALUE]
                end = min(end, memory[piece + END])
                if node[DECISIVE] >= 0 and memory[piece + VALUE] == node[DECISIVE]:
                    decided = max(decided, memory[piece + END])

        if decided:  # false & anything, or true | anything
            end = decided
            write(w, node, n, memory, float(node[DECISIVE]), end)
        elif not known:
            return True
        elif node[KIND] == POINTWISE:
            call(layout[PLAYER], (w, 1, offset(layout, node[TAPE])))
            write(w, node, n, memory, w[me + RESULT * n], end)
        else:
            # The undecided cells are those from which `left` has held so far, with no witness.
            right, near, end = w[parts[0] + OFFERED * n], node[NEAR], min(end, node[LAST] + 1)
            if node[ARITY] == 1 or w[parts[1] + OFFERED * n]:
                write(w, node, n, memory, right, end - (near if right else node[FAR]))
            else:
                if right and start % 2 == 0:  # an open cell has some of itself before a witness
                    write(w, node, n, memory, 1.0, start + 1 - near)
                write(w, node, n, memory, 0.0, start)
                write(w, node, n, memory, right if near == 0 else 0.0, end)
            if end > node[LAST]:
                end = FOREVER
                write(w, node, n, memory, 0.0, end)
        w[me + READ * n] = end
    return False


@njit(cache=CACHE)
def hear(w: Floats, layout: Integers, memory: Floats, size: int, verdict: Floats) -> bool:
    """Take in a lane's stretch, and look for its verdict if it is time. Say if there was room."""
    n, shared = layout[LANES], offset(w, layout[SHARED])
    if memory[IN_USE] + FIRST_PIECE + layout[PAST] > size:  # more than two pieces for each node
        return False
    start = cell_at(shared[FROM * n], shared[REACH * n], shared[RATE * n])
    end = cell_at(shared[TO * n], shared[REACH * n], shared[RATE * n])
    due = shared[COUNTDOWN * n] <= 0 or end == FOREVER
    for place in range(FIRST_NODE, layout[PAST], NODE):
        node = offset(layout, place)
        me = node[ROWS]
        if node[KIND] == INPUT:  # it keeps in READ what it last heard
            old, new = w[me + READ * n], w[me + RESULT * n]
            if new != old:
                write(w, node, n, memory, old, start)
                a_tick_on = min(w[me + WRITTEN * n] + 2, FOREVER)  # no state is too brief to count
                write(w, node, n, memory, new, max(end, a_tick_on))
                w[me + READ * n] = new
            elif due:
                write(w, node, n, memory, new, end)
    if not due:
        return True

    for place in range(FIRST_NODE, layout[PAST], NODE):
        node = offset(layout, place)
        if node[KIND] != INPUT and not catch_up(w, layout, node, memory, size):
            return False
    shared[COUNTDOWN * n] = shared[PATIENCE * n] = min(1.5 * shared[PATIENCE * n], MOST_PATIENCE)
    answer = int(w[layout[layout[PAST] - NODE + ROWS]])
    if answer:
        verdict[0] = 1 if memory[answer + VALUE] else -1
        for place in range(FIRST_NODE, layout[PAST], NODE):
            read(w, layout[place + ROWS], memory, FOREVER)
    return True


FLOATS = CPointer(float64)


@cfunc(int64(FLOATS, int64, CPointer(int64), FLOATS, int64, FLOATS), cache=CACHE)
def follow(
    w: Floats, lanes: int, layout: Integers, memory: Floats, size: int, verdicts: Floats
) -> int:
    """Hear the lanes that the step has woken. Return 1 to be called again with more memory."""
    wake, woken = offset(w, layout[SHARED] + WAKE * layout[LANES]), 0
    for lane in range(lanes):  # usually none is, and this loop finds that out in vectors
        woken += wake[lane] != 0
    for lane in range(lanes if woken else 0):
        if wake[lane] and verdicts[lane] == 0:
            if not hear(offset(w, lane), layout, memory, size, offset(verdicts, lane)):
                return 1
            wake[lane] = 0
    return 0
