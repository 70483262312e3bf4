"""The saw line: faces become boards, boards go into lots, and the sorter is told."""
