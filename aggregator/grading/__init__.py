"""From a board's findings to a grade with its reasons. Pure functions, apart from reading a rule file."""
