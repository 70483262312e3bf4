"""The marker that the aggregator gives out for printing, and that a node seeks."""

import cv2
import numpy as np

DICTIONARY = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_5X5_100)
MARKER_ID = 0
CELLS = 7  # a side, with the black border


def marker_svg() -> str:
    """For a sheet of A4 or Letter."""
    cells = cv2.aruco.generateImageMarker(DICTIONARY, MARKER_ID, CELLS)
    squares = "".join(f"M{x} {y}h1v1h-1z" for y, x in np.argwhere(cells == 0).tolist())
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" width="200mm" height="250mm" viewBox="-1 -1.8 9 11.25">'
        f'<rect x="-1" y="-1.8" width="9" height="11.25" fill="#fff"/><path d="{squares}"/>'
        '<g font-family="sans-serif" font-size="0.26" text-anchor="middle"><text x="3.5" y="-1.2">This side up</text>'
        '<text x="3.5" y="8.5">Timberwatch: fix this sheet flat against the log ends.</text>'
        '<text x="3.5" y="8.9">Measure the side of the black square in millimetres.</text></g></svg>\n'
    )
