"""What a fitted surface is used for. There is a file for each of four methods:

conformal_certificate   a bound on the surface's error, by split conformal prediction
active_sampling         more simulations near a threshold, by uncertainty sampling
safe_region             parameter synthesis: where in the ranges a bound holds
parameter_repair        the nearest safe parameters, confirmed by a sequential test
"""
