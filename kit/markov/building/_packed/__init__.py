"""What exists only to build state spaces fast. States are packed into integers, in arrays.

states                the packing
hash_table            numbering states as they are found
intervals             the bounds that a condition puts on each variable
initial_states        the states that satisfy a condition
guards, commands      trying every guard, and applying a command, in many states at once
command_table         looking up explicit commands
arithmetic            weights as floats or as formulas
speculative_search    crossing a long, thin state space in few rounds
"""
