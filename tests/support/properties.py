"""Made-up measurements, whose quality is a known function of them."""

import numpy as np

HEADER = "Sample,Bending strength (MPa),MOE (GPa),Density (kg/m3),Quality"


def pieces(count, seed=0, noise=1.0):
    """Quality peaks at a middling density, which no straight line follows."""
    chance = np.random.default_rng(seed)
    strength, density = chance.uniform(40, 120, count), chance.uniform(350, 750, count)
    stiffness = strength / 8 + chance.uniform(-1, 1, count)
    quality = 40 + 0.3 * strength - ((density - 550) / 40) ** 2 + chance.normal(0, noise, count)
    return np.column_stack([strength, stiffness, density, quality]).round(2)


def as_csv(rows, header=HEADER):
    return "\n".join([header, *(f"S{at}," + ",".join(map(str, row)) for at, row in enumerate(rows, 1))]).encode()
